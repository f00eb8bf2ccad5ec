"""Where pages come from: reading a file, hashing it, and looking it up in the caches."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import xxhash
from PIL import Image

from hwgender_torch.data.decode import upright_page
from hwgender_torch.data.decode.limits import check_size
from hwgender_torch.data.files import PageFile, find_files
from hwgender_torch.engine.page import Loaded
from hwgender_torch.errors import BrokenFileError, InputError

if TYPE_CHECKING:
    from hwgender_torch.storage.cache import FeatureCache

# A file, or a grey page that is already in memory.
Source = PageFile | np.ndarray


def as_sources(items: Iterable[object]) -> list[Source]:
    """From paths of files, folders or archives, Pillow images, and 2-D uint8 arrays or tensors."""
    sources: list[Source] = []
    for index, item in enumerate(items):
        if isinstance(item, str | PathLike):
            sources += find_files(Path(item).expanduser())
            continue
        # As an array, a palette image would give its indices for greys.
        if isinstance(item, Image.Image):
            check_size(*item.size, f"page {index}")
            item = upright_page(item)
        page = np.asarray(item)
        if page.dtype != np.uint8 or page.ndim != 2 or page.size == 0:
            raise InputError(
                f"page {index} must be a path or a 2-D uint8 array, not {page.dtype} {page.shape}"
            )
        check_size(page.shape[1], page.shape[0], f"page {index}")
        sources.append(page)
    return sources


def load(source: Source, index: int, caches: Sequence["FeatureCache | None"]) -> Loaded:
    """`caches` has an entry for each descriptor."""
    if isinstance(source, np.ndarray):
        return Loaded(f"array {index}", np.require(source, None, ["C", "W"]))
    start = perf_counter()
    try:
        content = source.read()
    except BrokenFileError as error:
        return Loaded(source.name, stamp=source.stamp, fault=str(error))
    digest = xxhash.xxh3_128_hexdigest(content)
    cached = {n: found for n, cache in enumerate(caches) if cache and (found := cache.get(digest))}
    needed = content if len(cached) < len(caches) else None
    return Loaded(source.name, needed, source.stamp, digest, "", cached, perf_counter() - start)
