"""Local binary patterns."""

from collections.abc import Sequence

from hwgender_torch.features.pattern_base import PatternDescriptor


class LBP(PatternDescriptor):
    """The histogram of which neighbours are at least as light as the centre."""

    name = "lbp"

    def __init__(
        self,
        points: int = 16,
        radius: float = 4,
        mapping: str = "u2",
        grid: Sequence[int] | None = None,
        whole: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__(
            points=points, radius=radius, mapping=mapping, grid=grid, whole=whole, backend=backend
        )
