"""Local binary pattern variance."""

from hwgender_torch.features.lbp import LBP
from hwgender_torch.ops.patterns import Mode


class LBPV(LBP):
    """The LBP histogram, each pixel weighted by the population variance of its neighbours."""

    name = "lbpv"
    mode = Mode.VARIANCE

    def blank_names(self) -> set[str]:
        return set()  # Blank paper weighs nothing.
