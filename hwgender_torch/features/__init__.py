"""One nn.Module per descriptor, imported on first use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hwgender_torch.features.rules import check_features
from hwgender_torch.lazy import lazy_attributes
from hwgender_torch.rules import Spec

if TYPE_CHECKING:
    from hwgender_torch.features.base import Descriptor

# A descriptor's `state_dict()`, as tensors or arrays.
State = Mapping[str, Any]

# A descriptor's name is also its module's.
_CLASSES = {
    "lbp": "LBP",
    "clbp": "CLBP",
    "ltp": "LTP",
    "lcp": "LCP",
    "rlbp": "RLBP",
    "lbpv": "LBPV",
    "mlbp": "MLBP",
    "gabor": "Gabor",
    "obif": "OBIF",
    "hinge": "Hinge",
    "cold": "COLD",
    "backbone": "Backbone",
    "patches": "Patches",
    "fusion": "Fusion",
}
_WITH_WEIGHTS = ("backbone", "fusion")
__all__ = ["build_descriptor", *_CLASSES.values()]
__getattr__ = lazy_attributes(__name__, _CLASSES)


def build_descriptor(spec: Spec, state: State | None = None) -> "Descriptor":
    """The descriptor that a spec such as {"name": "lbp", "radius": 2} stands for.

    Given the `state_dict()` saved with the spec, it downloads nothing and reads no file.
    """
    check_features(spec)
    settings = dict(spec)
    name = settings.pop("name")
    if name in _WITH_WEIGHTS:
        settings["state"] = state
    return __getattr__(_CLASSES[name])(**settings)
