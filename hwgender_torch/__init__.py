"""Handwriting texture descriptors, classifiers and experiments."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hwgender_torch.workflows.model import load_model

__version__ = "0.1.0"
__all__ = ["load_model"]


def __getattr__(attribute: str) -> Any:
    # On first use, so that `hwgender --help` does not wait for torch.
    if attribute == "load_model":
        from hwgender_torch.workflows.model import load_model

        return load_model
    raise AttributeError(f"module {__name__!r} has no attribute {attribute!r}")
