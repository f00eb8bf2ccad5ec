"""What a cleaned page looks like, whatever descriptor a model has. Model files hold its values."""

import numpy as np
import torch
from torch import Tensor, nn

from hwgender_torch.features.base import Descriptor, Pages
from hwgender_torch.features.mlbp import MLBP
from hwgender_torch.ops.ink import INK_BELOW
from hwgender_torch.ops.patterns.mappings import Mapping

_RADII = (2, 4, 16)
_LABELS = Mapping("u2", 8).labels
_BLANK = _LABELS.index("1" * 8)
# On a page that is upside down, each neighbour lies where its opposite did.
_OPPOSITE = [_LABELS.index(code if code == "other" else code[4:] + code[:4]) for code in _LABELS]
_ROW_STEP = 8


class Look(Descriptor):
    """LBP histograms without blank paper, so that margins do not count; then the amount of text."""

    def __init__(self) -> None:
        super().__init__()
        self.lbp = MLBP(radii=_RADII, sigma=0)

    @property
    def feature_names(self) -> list[str]:
        return [*self.lbp.feature_names, "strokes"]

    def describe(self, pages: Pages) -> Tensor:
        pad = [max(_RADII)] * 4
        is_small = [min(page.shape) < self.lbp.min_size[0] for page in pages]
        padded = [
            nn.functional.pad(page, pad, value=255) if small else page
            for page, small in zip(pages, is_small, strict=True)
        ]
        shares = self.lbp(padded).view(len(pages), len(_RADII), -1)
        shares[:, :, _BLANK] = 0
        strokes = [(page[::_ROW_STEP] < INK_BELOW).diff().count_nonzero() for page in pages]
        shares = nn.functional.normalize(shares, p=1, dim=2).flatten(1)
        return torch.cat([shares, torch.stack(strokes)[:, None]], dim=1)


def turned(histograms: np.ndarray) -> np.ndarray:
    """Rows of a look's histograms, as they would be for the pages upside down."""
    by_radius = histograms.reshape(len(histograms), len(_RADII), len(_LABELS))
    return by_radius[:, :, _OPPOSITE].reshape(histograms.shape)
