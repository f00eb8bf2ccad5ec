"""Small generated pages, and their features by the plainest route."""

from functools import cache

import numpy as np
import torch
from PIL import Image

from hwgender_torch.data.demo import draw_page
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.features import LBP

FEATURES = {"name": "lbp", "points": 8, "radius": 2}
BLANK = np.full((200, 300), 255, np.uint8)


@cache
def page(seed):
    return draw_page(seed, 200 + seed % 3 * 7, 300)


def save(path, *pages):
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *more = map(Image.fromarray, pages)
    first.save(path, **({"save_all": True, "append_images": more} if more else {}))
    return path


def lbp():
    return LBP(points=8, radius=2)


def expected(seed, descriptor=None):
    descriptor = lbp() if descriptor is None else descriptor
    return descriptor([torch.from_numpy(Preprocessor()(page(seed)))])[0].numpy()
