"""A file of pages, wherever it lies, and the rules for its name."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hwgender_torch.errors import BrokenFileError

READABLE = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    *(".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif", ".pdf"),
)
CAMERA_RAW = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2")
# Listed all the same, so that their pages are reported rather than quietly left out.
UNREADABLE = (".jxl", ".psd", ".djvu", ".tga", ".pcx", *CAMERA_RAW)
PAGE_SUFFIXES = READABLE + UNREADABLE
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".rar", ".7z")

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_NUMBER = re.compile(r"[0-9]+")


class Source(Protocol):
    """A folder or an archive. All its files share one object, which keeps a long list small."""

    def read(self, key: Any) -> bytes: ...


@dataclass(frozen=True, slots=True)
class PageFile:
    name: str  # posix, relative to the root; "a.zip/inner/x.jpg" in an archive
    stamp: str  # as when it was listed; changes when the file does
    source: Source
    key: Any  # where the source keeps it

    @property
    def is_fault(self) -> bool:
        """Whether it stands in for something that could not be listed."""
        return isinstance(self.source, _Fault)

    @property
    def needs_order(self) -> bool:
        """Whether reading far ahead of this file would make its archive be unpacked again."""
        return getattr(self.source, "needs_order", False)

    def read(self) -> bytes:
        """The file's bytes, or BrokenFileError. Thread-safe."""
        try:
            return self.source.read(self.key)
        except OSError as error:
            raise BrokenFileError(unreadable(error)) from error


@dataclass(frozen=True)
class Folder:
    path: Path

    def read(self, key: str) -> bytes:
        return (self.path / key).read_bytes()


class _Fault:
    def read(self, key: str) -> bytes:
        raise BrokenFileError(key)


def broken_file(name: str, cause: str) -> PageFile:
    """Stands in for what could not be listed, so that it is reported with the broken files.

    A folder's name ends with a slash.
    """
    return PageFile(name, f"broken: {cause}", _Fault(), cause)


def unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"


def stamp_of(path: Path | os.DirEntry[str]) -> str:
    """As in git, ctime catches a swap that keeps size and mtime."""
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def printable(name: str) -> str:
    """Spell out bytes that are not UTF-8, which CSV and Parquet could not hold."""
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_hidden(part: str) -> bool:
    return part.startswith(".") or part in _SYSTEM_FOLDERS


def is_page(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def natural_key(name: str) -> str:
    """Sorts page2 before page10, and keeps a folder's or an archive's files together."""
    parts = _NUMBER.sub(lambda number: number[0].zfill(20), name.lower())
    return parts.replace("/", "\1") + "\0" + name
