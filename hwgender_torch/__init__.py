"""Handwriting texture descriptors, classifiers and experiments."""

from typing import TYPE_CHECKING

from hwgender_torch.lazy import lazy_attributes

if TYPE_CHECKING:
    from hwgender_torch.workflows.model import load_model

__version__ = "0.2.0"
__all__ = ["load_model"]
__getattr__ = lazy_attributes(__name__, {"workflows.model": "load_model"})
