"""A corpus without pages: the rows of a table of ready-made features, and their labels."""

import logging
import re
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from hwgender_torch.config import DEFAULT_TARGET, DataConfig
from hwgender_torch.data import demo
from hwgender_torch.data.corpus import Corpus, table_path
from hwgender_torch.data.corpus.facts import Facts
from hwgender_torch.data.corpus.further_columns import further_columns
from hwgender_torch.data.corpus.labels import (
    facts_by_path,
    facts_by_writer,
    label_column,
    without_false_split,
)
from hwgender_torch.data.files.matching import Matcher
from hwgender_torch.data.files.number_table import NumberTable, read_numbers
from hwgender_torch.data.files.tables import read_table
from hwgender_torch.errors import InputError
from hwgender_torch.wording import counted, listed

log = logging.getLogger(__name__)

# With fewer different values, a column may well rise by chance.
_LEAST_NUMBERS = 10

# By row name: its facts, and its cell in each further column, such as pen.
_Known = tuple[dict[str, Facts], dict[str, dict[str, str]]]


@dataclass(frozen=True)
class FeatureRows:
    # Its table has a row for each row of `values`.
    corpus: Corpus
    names: list[str]
    values: np.ndarray
    notes: list[str]


def feature_files(data: DataConfig) -> dict[str, Path]:
    """`features`, and the `test` and `labels` tables that go with it, if there are any."""
    path = Path(str(data.features)).expanduser()
    test, labels = path.with_stem("test"), table_path(data, path.parent)
    files = {"features": path} | ({"labels": labels} if labels and labels != path else {})
    return files | ({"test": test} if path.stem.casefold() == "train" and test.is_file() else {})


def load_feature_rows(data: DataConfig, names: list[str] | None = None) -> FeatureRows:
    """With `names`, as a model has them, exactly those columns are the features."""
    files, target = feature_files(data), data.target or DEFAULT_TARGET
    tables = [read_numbers(files["features"], data, names)]
    facts, columns = _own_facts(tables[0], target)
    notes, source = [], files["features"]
    if "test" in files:
        tables.append(read_numbers(files["test"], data, tables[0].names))
        tested, more = _own_facts(tables[1], target)
        if both := sorted(tested.keys() & facts.keys()):
            raise InputError(f"{both[0]} is in both {files['features']} and {files['test']}")
        facts |= {name: known._replace(split="test") for name, known in tested.items()}
        columns = {name: cells | more.get(name, {}) for name, cells in columns.items()}
        notes.append(f"The rows of {files['test'].name} are the test pages.")
    if "labels" in files and (data.labels or not label_column(tables[0].others, target)):
        source = files["labels"]
        facts, more = _with_labels(facts, tables[0], source, data)
        columns |= more

    rows = [(name, *facts[name]) for table in tables for name in table.row_names]
    frame = pd.DataFrame(rows, columns=["path", *Facts._fields], dtype=object)
    if frame["label"].isna().all():
        raise InputError(
            f"{source} gives no row a {target}. Name the label's column with data.target, or give "
            "a table of writers and labels as data.labels"
        )
    first = tables[0]
    ids = np.zeros(len(first.names), bool) if names else _are_ids(first, frame)
    if ids.all():
        raise InputError(f"{first.others.path} holds only ids and labels: {listed(first.names)}")
    kept = list(compress(first.names, ~ids))
    if unused := [*filter(None, first.others.header), *compress(first.names, ids)]:
        notes.append(f"Not used as features, being ids, labels or text: {listed(unused, 30)}.")
    log.info(
        "%s of %s, labelled by %s",
        counted(len(frame), "row"),
        counted(len(kept), "feature"),
        source,
    )
    corpus = Corpus(
        files=[],
        table=frame,
        target=target,
        synthetic=(files["features"].parent / demo.MARKER).exists(),
        layout="features",
        sources={"label": str(source)},
        left_out=frozenset(),
        columns=columns,
    )
    return FeatureRows(corpus, kept, np.vstack([own.values for own in tables])[:, ~ids], notes)


def _own_facts(table: NumberTable, target: str) -> _Known:
    names = table.row_names
    named = without_false_split(table.others).with_column("path", names)
    matcher = Matcher(dict.fromkeys(names), None, named.path.parent)
    facts = facts_by_path(named, target, matcher)
    return facts, further_columns(named, target, facts, matcher)


def _with_labels(
    facts: dict[str, Facts], features: NumberTable, path: Path, data: DataConfig
) -> _Known:
    """Rows are matched by their path or name where that can be done, and else by writer."""
    own, target = features.others, data.target or DEFAULT_TARGET
    # data.columns may name columns that only one of the two tables has.
    table = without_false_split(read_table(path, replace(data, columns={})))
    table = replace(
        table,
        named={**table.named, **{k: h for k, h in data.columns.items() if not h or table.has(h)}},
    )
    matcher = None
    if table.has("path") and (own.has("path") or not own.has("writer")):
        matcher = Matcher(facts, None, path.parent)
        given = facts_by_path(table, target, matcher)
    elif (own.has("writer") or own.has("path")) and table.has("writer"):
        if table.has("path"):  # These then differ between a writer's rows.
            table = replace(table, named={**table.named, "script": None, "text": None})
        given, _ = facts_by_writer(table, target, list(facts), facts)
    else:
        raise InputError(f"{own.path} and {path} need a `writer` or `path` column in common")
    labelled = {
        name: known._replace(label=None).filled_from(given.get(name, Facts()))
        for name, known in facts.items()
    }
    return labelled, further_columns(table, target, given, matcher)


def _are_ids(table: NumberTable, facts: pd.DataFrame) -> np.ndarray:
    """Columns of whole numbers that count the rows, or are the label or the writer renamed."""
    values, facts = table.values, facts.iloc[: len(table.values)]
    keys = [pd.factorize(facts[key])[0] for key in ("label", "writer")]

    def is_id(name: str, column: np.ndarray) -> bool:
        count, steps = len(np.unique(column)), np.diff(column)
        counts_rows = (
            (steps >= 0).all() or (steps <= 0).all() or np.ptp(column) + 1 == count == len(column)
        )
        return bool(
            re.search("^writer|id$", name.lower())
            or (count >= _LEAST_NUMBERS and counts_rows)
            or any(_is_renamed(column[key >= 0], key[key >= 0]) for key in keys)
        )

    found = (values == values.round()).all(axis=0) & (np.ptp(values, axis=0) > 0)
    found[found] = [is_id(table.names[index], values[:, index]) for index in np.flatnonzero(found)]
    return found


def _is_renamed(column: np.ndarray, key: np.ndarray) -> bool:
    """Whether the two match one to one. That says nothing of a key that hardly repeats."""
    count = len(np.unique(key))
    is_telling = count > 1 and 2 * count <= len(key) and len(np.unique(column)) == count
    return is_telling and len(set(zip(column.tolist(), key.tolist(), strict=True))) == count
