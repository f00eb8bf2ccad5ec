"""CSV files whose text stays text in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from hwgender_torch.atomic import atomic_path

# What a spreadsheet would run: a signed number is harmless. Text that already looks escaped is
# escaped again, so that `unescape` is exact.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return None if isinstance(value, Real) and math.isnan(value) else value


def unescape(text: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(path: str | Path, columns: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write rows as they come; the file appears after the last. None and NaN are empty cells."""
    with (
        atomic_path(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in rows)
