"""Writes that a reader sees whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4


@contextmanager
def atomic_path(path: str | Path, staging: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds.

    It is a sibling of `path`, or lies in `staging`, a folder on the same file system.
    """
    path = Path(path)
    temporary = (staging or path.parent) / f".{uuid4().hex}.tmp"
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield temporary
        # Otherwise a power cut could keep the rename and lose the bytes.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: str | Path, content: Any) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
