"""Rotated local binary patterns."""

from collections.abc import Sequence

from hwgender_torch.features.lbp import LBP
from hwgender_torch.ops.patterns import Mode


class RLBP(LBP):
    """LBP with each code turned to start at the neighbour that differs most from the centre."""

    name = "rlbp"
    mode = Mode.ROTATED

    def __init__(
        self,
        points: int = 8,
        radius: float = 4,
        mapping: str = "u2",
        grid: Sequence[int] | None = None,
        whole: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__(points, radius, mapping, grid, whole, backend)
