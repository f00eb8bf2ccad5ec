"""One run's metrics and settings as tables."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hwgender_torch.evaluation.scores.balance import chance, leading_score
from hwgender_torch.parts.differences import dotted
from hwgender_torch.report import tables
from hwgender_torch.report.formats import count, percent
from hwgender_torch.report.tables import ACCURACY, AUC, BALANCED, Column, Table

Metrics = Mapping[str, Any]

SHORTCUTS = {"nearest_name": "Nearest file name", "page_size": "Page size"}
_PAGE_COUNTS = {
    "total": "in all",
    "scored": "scored",
    "trained": "in the final model",
    "unusable": "with a status",
    "duplicates": "duplicated",
    "seen": "seen in training",
}


def _scores(scores: Metrics, **more: Any) -> dict[str, Any]:
    ends = {
        f"{column.key}_{end}": value
        for column in (ACCURACY, BALANCED, AUC)
        for end, value in zip(
            ("low", "high"), scores.get(f"{column.key}_interval") or (), strict=False
        )
    }
    return {**scores, **ends, **more}


def _accuracies(metrics: Metrics) -> list[Column]:
    """The one that leads comes first."""
    return [BALANCED, ACCURACY] if leading_score(metrics) == BALANCED.key else [ACCURACY, BALANCED]


def has_writer_scores(metrics: Metrics) -> bool:
    """With one page a writer, they would only repeat the pages' scores."""
    return bool(metrics["per_writer"]) and metrics["per_writer"]["count"] != metrics["count"]


def _levels(metrics: Metrics) -> Iterator[tuple[str, Metrics]]:
    yield "page", metrics
    if has_writer_scores(metrics):
        yield metrics["per_writer"].get("per", "writer"), metrics["per_writer"]


def scores_table(metrics: Metrics) -> Table:
    rows = [_scores(scores, per=level) for level, scores in _levels(metrics)]
    columns = [Column("per", "Per"), Column("count", "Count", count), *_accuracies(metrics)]
    return Table([*columns, AUC, tables.LOG_LOSS, tables.CALIBRATION], rows)


def classes_table(metrics: Metrics) -> Table:
    columns = [
        Column("class", "Class"),
        Column("pages", "Pages", count),
        Column("page_rate", "Pages right, %", percent),
        Column("writers", "Writers", count),
        Column("writer_rate", "Writers right, %", percent),
        Column("hands", "Hands", count),
        Column("hand_rate", "Hands right, %", percent),
    ]
    rows = {name: {"class": name} for name in metrics["classes"]}
    for level, scores in _levels(metrics):
        for name, share in scores["per_class"].items():
            rows[name] |= {f"{level}s": share["count"], f"{level}_rate": share["rate"]}
    return Table(columns, list(rows.values()))


def baselines_table(metrics: Metrics) -> Table:
    guessing = {column.key: chance(metrics, column.key) for column in (ACCURACY, BALANCED)}
    rules = {SHORTCUTS[name]: scores for name, scores in metrics["blind_rules"].items()}
    rules |= {f"Column {name}": own["alone"] for name, own in metrics["by_column"].items()}
    rows = [
        _scores(metrics, rule="This model"),
        {"rule": "Commonest class", **guessing},
        *(_scores(scores, rule=name) for name, scores in rules.items()),
    ]
    return Table([Column("rule", "Answering by"), *_accuracies(metrics)], rows)


def by_column_table(metrics: Metrics) -> Table:
    sizes = {name: Column(f"pages_{name}", f"Pages, {name}", count) for name in metrics["classes"]}
    rows = [
        _scores(scores, column=name, value=value)
        | {sizes[label].key: pages for label, pages in scores["counts"].items()}
        for name, own in metrics["by_column"].items()
        for value, scores in own["values"].items()
    ]
    names = [Column("column", "Column"), Column("value", "Value")]
    return Table([*names, *sizes.values(), *_accuracies(metrics)], rows)


def confusion_table(metrics: Metrics) -> Table:
    # Keys are prefixed because a class may be called anything, "true" included.
    columns = [Column(f"predicted_{name}", f"As {name}", count) for name in metrics["classes"]]
    rows = [
        {"per": level, "true": name}
        | {column.key: n for column, n in zip(columns, counts, strict=True)}
        for level, scores in _levels(metrics)
        for name, counts in zip(metrics["classes"], scores["confusion"], strict=True)
    ]
    return Table([Column("per", "Per"), Column("true", "True class"), *columns], rows)


def settings_table(settings: dict[str, Any]) -> Table:
    rows = [
        {"key": key, "value": value if isinstance(value, str) else json.dumps(value)}
        for key, value in dotted(settings).items()
    ]
    return Table([Column("key", "Key"), Column("value", "Value")], rows)


def chosen_table(metrics: Metrics) -> Table:
    def rounded(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(rounded, value)]
        return float(f"{value:.4g}") if isinstance(value, float) else value

    return settings_table({key: rounded(own) for key, own in dotted(metrics["chosen"]).items()})


def page_counts(metrics: Metrics) -> str:
    counts = metrics["pages"].items()
    return ", ".join(f"{n:,} {_PAGE_COUNTS.get(kind, kind)}" for kind, n in counts if n)
