"""How CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile with Numba, releasing the GIL, and keep the machine code between runs.

    Numba caches beside the source or, where that is read-only, in the user's cache folder.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # No writable folder at all: compile in every process.
        return compiled
    return compiled
