"""What a page's hand is recognised by. It is the same whatever descriptor is being measured."""

import cv2
import numpy as np
import torch
from torch import Tensor

from hwgender_torch.features.base import Descriptor, Pages
from hwgender_torch.features.hinge import Hinge
from hwgender_torch.features.mlbp import MLBP
from hwgender_torch.ops.ink import INK_BELOW, as_array

# Model files hold signatures, so these steps stay when `auto` gains others.
CLEANING = [
    *("undither", "find_sheet", "erase_dots", "erase_lines", "erase_ruling"),
    *("require_handwriting", "level_lines", "erase_print", "level_lines"),
    *("even_light", "normalise_size"),
]


class HandSignature(Descriptor):
    """Square roots of Hinge and MLBP histograms, for the left and then the right half of the ink.

    How the halves differ shows how much one hand varies, with no need for writer ids.
    """

    runs_on_gpu = False

    def __init__(self) -> None:
        super().__init__()
        self.hinge, self.mlbp = Hinge(legs=(4, 8, 16), directions=16), MLBP()

    @property
    def feature_names(self) -> list[str]:
        names = self.hinge.feature_names + self.mlbp.feature_names
        return [f"{half}_{name}" for half in ("left", "right") for name in names]

    def describe(self, pages: Pages) -> Tensor:
        halves = [half for page in pages for half in self._halves(as_array(page))]
        return torch.cat([self.hinge(halves), self.mlbp(halves)], dim=1).sqrt().view(len(pages), -1)

    def _halves(self, page: np.ndarray) -> list[Tensor]:
        least = self.mlbp.min_size[0]
        if min(page.shape) < 2 * least:
            page = np.pad(page, least, constant_values=255)
        ink = (page[::8] < INK_BELOW).sum(0, dtype=np.int32).cumsum()
        middle = int(np.searchsorted(ink, ink[-1] // 2).clip(least, page.shape[1] - least))
        return [
            torch.from_numpy(cv2.threshold(half, INK_BELOW - 1, 255, cv2.THRESH_BINARY)[1])
            for half in (page[:, :middle], page[:, middle:])
        ]
