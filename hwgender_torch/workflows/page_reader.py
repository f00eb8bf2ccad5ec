"""The per-file work that runs on threads: read, hash, decode, survey and, for the CPU, clean."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import xxhash
from PIL import Image, ImageOps

from hwgender_torch.data.decode import decode_pages, to_grey
from hwgender_torch.data.files import PageFile, find_files
from hwgender_torch.data.fingerprint import fingerprint
from hwgender_torch.data.preprocess import Preprocessor, Survey
from hwgender_torch.errors import BrokenFileError, InputError, UnusablePageError
from hwgender_torch.storage.records import PageRecord

if TYPE_CHECKING:
    from hwgender_torch.storage.cache import FeatureCache

# A file, or a grey page that is already in memory.
Source = PageFile | np.ndarray

# Cleaning a small page is hundreds of tiny calls. Side by side, threads only fight over the GIL.
_SMALL_PIXELS = 100_000
_ONE_SMALL_PAGE = Lock()


def as_sources(items: Iterable[object]) -> list[Source]:
    """From paths of files, folders or archives, Pillow images, and 2-D uint8 arrays or tensors."""
    sources: list[Source] = []
    for index, item in enumerate(items):
        if isinstance(item, str | PathLike):
            sources += find_files(Path(item).expanduser())
            continue
        # As an array, a palette image would give its indices for greys.
        if isinstance(item, Image.Image):
            item = to_grey(ImageOps.exif_transpose(item))
        page = np.asarray(item)
        if page.dtype != np.uint8 or page.ndim != 2 or page.size == 0:
            raise InputError(
                f"page {index} must be a path or a 2-D uint8 array, not {page.dtype} {page.shape}"
            )
        sources.append(page)
    return sources


@dataclass(slots=True)
class Page:
    """A record on its way to the descriptor."""

    record: PageRecord
    # None where there is nothing to compute: the record is cached, unusable or broken.
    pixels: np.ndarray | None = None
    # Set where the pixels are still to be cleaned, on the GPU.
    survey: Survey | None = None
    reading_seconds: float = 0.0
    decoding_seconds: float = 0.0

    @property
    def size(self) -> int:
        return 0 if self.pixels is None else self.pixels.size


@dataclass(frozen=True)
class PageReader:
    preprocessor: Preprocessor
    min_size: tuple[int, int]
    clean: bool
    fingerprints: bool
    cache: "FeatureCache | None"

    def pages(self, source: Source, index: int) -> Iterator[Page]:
        """One or more pages for any source: a fault becomes a status."""
        if isinstance(source, np.ndarray):
            yield self._prepare(PageRecord(f"array {index}"), np.require(source, None, ["C", "W"]))
        else:
            yield from self._file_pages(source)

    def _file_pages(self, file: PageFile) -> Iterator[Page]:
        digest, number, reading = "", 1, 0.0
        start = perf_counter()
        try:
            content = file.read()
            digest = xxhash.xxh3_128_hexdigest(content)
            cached = self.cache.get(digest) if self.cache else []
            reading = perf_counter() - start
            for record in cached:
                yield Page(replace(record, path=file.name, stamp=file.stamp))
            if cached:
                return
            for grey in decode_pages(content, file.name):
                record = PageRecord(file.name, number, digest=digest, stamp=file.stamp)
                page = self._prepare(record, grey)
                page.reading_seconds = reading
                page.decoding_seconds = perf_counter() - start - reading
                del grey
                yield page
                number, reading, start = number + 1, 0.0, perf_counter()
            if number == 1:
                raise BrokenFileError("holds no pages")
        except BrokenFileError as error:
            yield Page(
                PageRecord(
                    file.name, number, str(error), broken=True, digest=digest, stamp=file.stamp
                )
            )
        except Exception as error:
            error.add_note(f"while reading page {number} of {file.name}")
            raise

    def _prepare(self, record: PageRecord, grey: np.ndarray) -> Page:
        with _ONE_SMALL_PAGE if grey.size < _SMALL_PIXELS else nullcontext():
            return self._measure(record, grey)

    def _measure(self, record: PageRecord, grey: np.ndarray) -> Page:
        record.height, record.width = grey.shape
        if self.fingerprints:
            record.fingerprint = fingerprint(grey)
        try:
            survey = self.preprocessor.survey(grey)
            if any(side < least for side, least in zip(survey.shape, self.min_size, strict=True)):
                raise UnusablePageError("too small")
        except UnusablePageError as error:
            record.status = str(error)
            return Page(record)
        return Page(record, survey.finish()) if self.clean else Page(record, survey.pixels, survey)
