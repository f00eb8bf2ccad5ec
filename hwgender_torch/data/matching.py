"""Matching the paths that a table lists to the files that are there."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from hwgender_torch.data.tables import tidy
from hwgender_torch.errors import InputError


def as_posix(listed: str) -> str:
    return posixpath.normpath(listed.replace("\\", "/"))


def _key(path: str) -> str:
    return "/".join(map(tidy, as_posix(path).split("/")))


class Matcher:
    """Finds, among `names`, the file that a table in `table_folder` means by a path.

    `folder` is what the names are relative to, or None if that is no longer known.
    """

    def __init__(self, names: Iterable[str], folder: Path | None, table_folder: Path) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._names[_key(name)].append(name)
        self._table_folder = table_folder
        self._real = cache(lambda path: _key(Path(os.path.realpath(path)).as_posix()))
        self._root = None if folder is None else self._real(folder).rstrip("/") + "/"

    def find(self, listed: str) -> str:
        """The file's name. InputError gives the cause alone: callers add the row."""
        key = _key(listed)
        found = self._names.get(key) or self._by_location(listed) or self._by_ending(key)
        if not found:
            raise InputError(f"{listed} is missing")
        if len(found) > 1:
            raise InputError(f"{listed} could be {found[0]} or {found[1]}; give its whole path")
        return found[0]

    def _by_location(self, listed: str) -> list[str] | None:
        """An absolute path, or one relative to the table."""
        if self._root is None:
            return None
        path = self._table_folder / as_posix(listed)
        real = f"{self._real(path.parent)}/{tidy(path.name)}"
        if real.startswith(self._root):
            return self._names.get(real.removeprefix(self._root))
        if os.path.isfile(path) and "/" in as_posix(listed):  # noqa: PTH113
            raise InputError(f"{listed} is outside data.root; give a root that holds it")
        return None

    def _by_ending(self, key: str) -> list[str] | None:
        """A bare name or the end of a path, or a path from before the root was moved."""
        key = key.casefold()
        if key in self._endings:
            return self._endings[key]
        parts = key.split("/")
        for start in range(1, len(parts)):
            if self._root is None or self._root.casefold().endswith(f"/{parts[start - 1]}/"):
                ending = "/".join(parts[start:])
                named = self._endings.get(ending, [])
                if whole := [name for name in named if name.count("/") == ending.count("/")]:
                    return whole
        return None

    @cached_property
    def _endings(self) -> dict[str, list[str]]:
        """Files by each ending of their path, in lower case, with and without the extension."""
        index = defaultdict(list)
        for key, names in self._names.items():
            parts = key.casefold().split("/")
            for start in range(len(parts)):
                ending = "/".join(parts[start:])
                for spelling in {ending, posixpath.splitext(ending)[0]}:
                    index[spelling] += names
        return index
