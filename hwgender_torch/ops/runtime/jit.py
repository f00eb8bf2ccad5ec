"""How CPU kernels are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

logger = logging.getLogger(__name__)

_SOURCES = b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
_STAMP = xxhash.xxh32_hexdigest(_SOURCES)
_njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
_CACHED_KERNELS: list[Any] = []


class _Announcer(event.Listener):
    """Logs that kernels are being compiled, or the first run would seem to hang."""

    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__qualname__.endswith(_STAMP):
            logger.info("Compiling kernels for this processor. Later runs will start sooner.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


class _CacheFiles(IndexDataCacheFile):
    """Names machine code by its key, which holds the processor and the arguments' types.

    Numba takes the next free number, with no lock. Two nodes that compile at once then write the
    same file, and one's index leads to code that its processor cannot run.
    """

    def save(self, key: Any, data: Any) -> None:
        digest = xxhash.xxh64_hexdigest(repr((key, numba.__version__)).encode())
        name = f"{Path(self._index_name).stem}.{digest}.nbc"
        self._save_data(name, data)
        self._save_index({**self._load_index(), key: name})


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # On a full disk, Numba would end the run and name no file.
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """What Python calls. It releases the GIL, and its machine code is kept between runs.

    Numba caches beside the source or, where that is read-only, in the user's cache folder.
    """
    # The cache is filed by name, and by itself misses changes in the files that a kernel imports.
    function.__qualname__ += f"_{_STAMP}"
    compiled = _njit(nogil=True)(function)
    with suppress(RuntimeError):  # No writable folder at all: compile in every process.
        compiled._cache = _Cache(function)
        _CACHED_KERNELS.append(compiled)
    return compiled


def is_first_run() -> bool:
    """Whether machine code can be kept between runs, and none has been yet."""
    return bool(_CACHED_KERNELS) and not any(
        own.signatures or own._cache._cache_file._load_index() for own in _CACHED_KERNELS
    )


def step(**options: Any) -> Any:
    """What only kernels call, which needs no wrapper for Python to be compiled."""
    return _njit(no_cpython_wrapper=True, **options)


# For steps that allocate nothing. Numba's own inlining takes twice as long to compile as LLVM's.
inlined = step(forceinline=True, _nrt=False)
