"""Pages inside zip and tar files, read without unpacking them into the user's folders."""

import io
import lzma
import posixpath
import shutil
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hwgender_torch.data.files.page_file import (
    PageFile,
    broken_file,
    is_archive,
    is_hidden,
    is_page,
    printable,
    stamp_of,
)
from hwgender_torch.errors import BrokenFileError, InputError

# zipfile raises RuntimeError for a password, and its subclass for an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_lock = threading.Lock()  # guards the archives that are kept open


def list_archive(path: Path, name: str) -> list[PageFile]:
    """The archive's pages as `name/inner/x.jpg`, or one broken file that says what is wrong."""
    if name.lower().endswith((".rar", ".7z")):
        return [broken_file(name, "only zip and tar archives can be read; unpack it")]
    members = _zip_members if name.lower().endswith(".zip") else _tar_members
    files = []
    try:
        for inner, stamp, source, key in members(path):
            parts = [part for part in inner.replace("\\", "/").split("/") if part not in ("", ".")]
            if any(map(is_hidden, parts)):
                continue
            member = printable("/".join([name, *parts]))
            if is_archive(inner):
                files.append(broken_file(member, "an archive inside an archive; unpack the outer"))
            elif key is None and is_page(inner):
                files.append(broken_file(member, "a link to a file that the archive lacks"))
            elif is_page(inner):
                files.append(PageFile(member, stamp, source, key))
    except (OSError, ValueError, *_DAMAGE) as error:
        return [broken_file(name, f"unreadable archive: {str(error).splitlines()[0]}")]
    # A member appended under an earlier one's name replaces it, as it does when unpacking.
    return list({file.name: file for file in files}.values())


@dataclass(frozen=True)
class _Zip:
    path: Path
    stamp: str

    def read(self, key: str) -> bytes:
        try:
            with _lock:
                archive = _kept_open(zipfile.ZipFile, self.path, self.stamp)
            return archive.read(key)
        except (KeyError, *_DAMAGE) as error:
            raise BrokenFileError(f"cannot be read from its archive: {error}") from error


@dataclass(frozen=True)
class _Tar:
    path: Path

    def read(self, key: tuple[int, int]) -> bytes:
        offset, size = key
        with self.path.open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)


@dataclass(frozen=True)
class _CompressedTar:
    """Seeking in one means inflating it from the start, so it is inflated once, to scratch."""

    path: Path
    stamp: str
    needs_order = True

    def read(self, key: tuple[int, int]) -> bytes:
        offset, size = key
        with _lock:
            stream = _kept_open(_InflatedTar, self.path, self.stamp).stream
            stream.seek(offset)
            return stream.read(size)


class _InflatedTar:
    """A compressed tar's plain form, in a nameless file that even a kill does not leave behind."""

    def __init__(self, path: Path) -> None:
        try:
            self.stream = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self.stream.close)
            with tarfile.open(path) as archive:
                inflated: Any = archive.fileobj
                inflated.seek(0)
                shutil.copyfileobj(inflated, self.stream)
            self.stream.flush()
        except (OSError, *_DAMAGE) as error:
            raise InputError(
                f"{path} could not be decompressed into {tempfile.gettempdir()} ({error}). "
                "Point TMPDIR at a larger disk, or use a plain .tar or .zip, which need no room."
            ) from error


@lru_cache(maxsize=2)  # files are read in order of name, so one archive after another
def _kept_open(opener: Callable[[Path], Any], path: Path, stamp: str) -> Any:
    """`stamp` is part of the cache's key, so that a rewritten archive is opened anew."""
    return opener(path)


def _zip_members(path: Path) -> Iterator[tuple[str, str, _Zip, str]]:
    source = _Zip(path, stamp_of(path))
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, f"{member.file_size}-{member.CRC:08x}", source, member.filename


def _tar_members(path: Path) -> Iterator[tuple[str, str, Any, tuple[int, int] | None]]:
    # A tar's index holds no checksum of the contents, so its members share the archive's stamp.
    stamp = stamp_of(path)
    spans: dict[str, tuple[int, int]] = {}
    links: dict[str, str] = {}
    with tarfile.open(path) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            name = posixpath.normpath(member.name)
            if member.islnk() or member.issym():
                base = posixpath.dirname(name) if member.issym() else ""
                links[name] = posixpath.normpath(posixpath.join(base, member.linkname))
            elif member.isfile():
                spans[name] = (member.offset_data, member.size)
        # tarfile stops without a word at a damaged or missing header.
        stream: Any = archive.fileobj
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut short or damaged")
        stream.seek(0, io.SEEK_END)  # a compressed stream checks its checksum here
    source = _Tar(path) if isinstance(stream, io.BufferedReader) else _CompressedTar(path, stamp)
    for name in [*spans, *links]:
        yield name, stamp, source, spans.get(links.get(name, name))
