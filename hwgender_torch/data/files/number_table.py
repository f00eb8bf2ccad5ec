"""Reading a wide table of numbers, such as ready-made features, a row at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from hwgender_torch.config import DEFAULT_TARGET, DataConfig
from hwgender_torch.data.files.tables import (
    KNOWN_HEADERS,
    Row,
    Table,
    check_named,
    is_table,
    plain_header,
    read_rows,
    tidy,
)
from hwgender_torch.errors import InputError
from hwgender_torch.wording import counted, listed

# Columns that say which page a row is, or what its class is. They are never features.
_NO_FEATURES = KNOWN_HEADERS | {
    *("", "#", "index", "idx", "row", "rownumber", "no", "nr", "number", "page", "pagenumber"),
    *("language", "sametext", "fold", "label", "class", "target", "female"),
}
_ID = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^unnamed: \d|^__index_level)|[a-z]I[Dd]$")
# Not a name such as 0012_3, which `float` would read as 123.
_LIKE_A_NUMBER = re.compile(r"\W*\d[^_]*$")
# Also 1,234, which may be a thousand: only other values can show that the comma is decimal.
_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eE][+-]?\d+)?")
_SEPARATOR = re.compile(r"[,;\t|]")
_ROWS_TO_HEADER = 12


@dataclass(frozen=True)
class NumberTable:
    # The columns that are not features, as text.
    others: Table
    names: list[str]
    # (rows, names), float32.
    values: np.ndarray

    @property
    def row_names(self) -> list[str]:
        """Each row's path or, where it has none, its place."""
        stem, paths = self.others.path.stem, self.others.column("path")
        places = (f"{stem} row {number}" for number, _ in self.others.rows)
        return [path or place for path, place in zip(paths, places, strict=True)]


def is_number_table(path: Path) -> bool:
    return is_table(path) or path.suffix.lower() == ".parquet"


def read_numbers(path: Path, data: DataConfig, names: Sequence[str] | None = None) -> NumberTable:
    """The named columns or, with none named, all that hold numbers and are not ids or labels."""
    rows = (row for row in _rows(path) if any(map(tidy, row[1])))
    header, first = _header_and_first_rows(path, rows)
    has_commas = any(_DECIMAL_COMMA.fullmatch(cell) for _, cells in first for cell in cells)
    if names is None:
        named = filter(None, [data.target or DEFAULT_TARGET, *data.columns.values()])
        reserved = _NO_FEATURES | set(map(plain_header, named))
        free = [i for i, h in enumerate(header) if plain_header(h) not in reserved]
        free = [index for index in free if not _ID.search(header[index])]
        names = [header[index] for index in free if _holds_numbers(first, index)]
    columns = _positions(path, header, names)
    rest = sorted(set(range(len(header))) - set(columns))
    others = Table(path, [header[index] for index in rest], [], data.columns)
    check_named(others)

    # An extra index, so that one column still gives a tuple.
    values, pick = [], itemgetter(*columns, columns[0])
    for number, cells in chain(first, rows):
        if cells[: len(header)] == header:  # Joined tables repeat it.
            continue
        where = f"{path}, row {number}"
        if any(map(tidy, cells[len(header) :])):
            raise InputError(
                f"{where} has more cells than the header, which ends with {header[-1]}"
            )
        if len(cells) < len(header):
            raise InputError(
                f"{where} has too few cells: it ends before column {header[len(cells)]}"
            )
        values.append(_numbers(pick(cells)[:-1], names, has_commas, where))
        others.rows.append((number, [tidy(cells[index]) for index in rest]))
    return NumberTable(_with_contest_columns(others), list(names), np.array(values))


def _rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() != ".parquet":
        yield from read_rows(path, lambda cells: sum(not _SEPARATOR.search(c) for c in cells if c))
        return
    from pyarrow import ArrowException, parquet

    try:
        table = parquet.read_table(path)
        columns = [column.cast("string").fill_null("") for column in table.columns]
    except ArrowException as error:
        raise InputError(f"{path} is not a Parquet file of numbers and text: {error}") from error
    yield 0, table.column_names
    for start in range(0, len(table), 256):
        block = zip(*(column[start : start + 256].to_pylist() for column in columns), strict=True)
        yield from enumerate(map(list, block), start + 1)


def _header_and_first_rows(path: Path, rows: Iterator[Row]) -> tuple[list[str], list[Row]]:
    """The header is the first row that is about as full as those below it. A title is not."""
    top = [(number, [*map(tidy, cells)]) for number, cells in islice(rows, _ROWS_TO_HEADER)]
    filled = [sum(map(bool, cells)) for _, cells in top]
    position = next((i for i, count in enumerate(filled) if 2 * count > np.median(filled)), 0)
    if len(top) < position + 2:
        raise InputError(f"{path} has no rows below a header")
    header = top[position][1]
    while not header[-1]:
        header.pop()
    if decimal := next((cell for cell in header if re.fullmatch(r"-?\d+\.\d+", cell)), None):
        raise InputError(f"{path} needs a header that names its columns, not {decimal}")
    return header, top[position + 1 :]


def _holds_numbers(rows: list[Row], index: int) -> bool:
    """A column of words is no feature. One that begins empty is, until its gaps are refused."""
    cells = [cells[index] for _, cells in rows if index < len(cells)]
    is_missing = all(cell.lower() in ("", "na", "nan") for cell in cells)
    return is_missing or any(map(_LIKE_A_NUMBER.match, cells))


def _positions(path: Path, header: list[str], names: Sequence[str]) -> list[int]:
    if not names:
        raise InputError(f"{path} has no column of numbers to learn from: {listed(header)}")
    places: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        places.setdefault(name, []).append(index)
    if absent := [name for name in names if name not in places]:
        raise InputError(
            f"{path} lacks {counted(len(absent), 'column')} of the training table: {listed(absent)}"
        )
    if twice := [name for name in names if len(places[name]) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}. Rename one.")
    return [places[name][0] for name in names]


def _numbers(
    cells: Sequence[str], names: Sequence[str], has_commas: bool, where: str
) -> np.ndarray:
    texts = [cell.replace(",", ".") for cell in cells] if has_commas else cells
    with np.errstate(over="ignore"):
        try:
            values = np.array(texts, np.float32)
        except ValueError:
            values = np.array([*map(_number_or_nan, texts)], np.float32)
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        cause = f"{cells[index]!r} is not a finite number" if cells[index] else "there is no value"
        raise InputError(
            f"{where}, column {names[index]}: {cause}. Correct it, or remove the row or the column"
        )
    return values


def _number_or_nan(text: str) -> float:
    try:
        return float(tidy(text).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _with_contest_columns(table: Table) -> Table:
    """ICDAR 2013 calls the script `language`, and marks the fixed text with a `same_text` of 1."""
    if table.has("language") and not table.has("script"):
        table = replace(table, named={"script": "language", **table.named})
    if table.has("same_text") and not table.has("text"):
        kinds = dict.fromkeys(("1", "1.0", "true"), "fixed")
        kinds |= dict.fromkeys(("0", "0.0", "false"), "free")
        texts = [kinds.get(cell.lower(), cell) for cell in table.column("same_text")]
        table = table.with_column("same_text", texts)
        table = replace(table, named={"text": "same_text", **table.named})
    return table
