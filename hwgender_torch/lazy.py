"""Names that a package imports on first use, since torch and scikit-learn take seconds."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_attributes(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `modules` maps each submodule to the name that it provides."""

    def find(attribute: str) -> Any:
        for module, name in modules.items():
            if attribute == name:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {attribute!r}")

    return find
