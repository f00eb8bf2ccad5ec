"""Whether runs scored the same pages in the same folds, and lining up their rows."""

from collections.abc import Sequence

import pandas as pd
import xxhash

from hwgender_torch.evaluation.run import Run, planned_rows

_BY_CONTENT = ["repeat", "digest", "page", "label", "path"]


def pairing(predictions: pd.DataFrame) -> str:
    """A hash that depends neither on the files' names and order, nor on the folds' numbers."""
    rows = planned_rows(predictions).sort_values(_BY_CONTENT)
    return _hash(rows.assign(fold=rows.groupby(["repeat", "fold"], sort=False).ngroup()))


def lined_up(run: Run, others: Sequence[Run]) -> tuple[str, pd.DataFrame]:
    """A key, and the test rows. Runs with equal keys have the same page in each row."""
    key, rows = run.metrics["pairing"], planned_rows(run.predictions)
    # Release 0.2.0 kept no digests, and hashed by name. A later run supplies the digests.
    later = [] if _has_digests(run) else [*filter(_has_digests, others)]
    for other in later:
        known = planned_rows(other.predictions)
        if len(known) == len(rows) and _hash(known) == key:
            key, rows = other.metrics["pairing"], rows.assign(digest=known["digest"].to_numpy())
            break
    return key, rows if rows["digest"].isna().all() else rows.sort_values(_BY_CONTENT)


def _has_digests(run: Run) -> bool:
    return bool(run.predictions["digest"].notna().any())


def _hash(rows: pd.DataFrame) -> str:
    text = rows[["digest", "page", "label", "repeat", "fold"]].to_csv(
        index=False, lineterminator="\n"
    )
    return xxhash.xxh3_128_hexdigest(text.encode())
