"""One nn.Module per descriptor, imported on first use."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hwgender_torch.features.rules import check_features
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


def __getattr__(attribute: str) -> Any:
    for name, class_name in _CLASSES.items():
        if attribute == class_name:
            return getattr(import_module(f"{__name__}.{name}"), class_name)
    raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")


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
