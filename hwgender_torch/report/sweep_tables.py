"""A sweep's results as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pandas import DataFrame

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.scores.balance import IN_WORDS
from hwgender_torch.report import tables
from hwgender_torch.report.formats import count, p_value, percent, points, speed
from hwgender_torch.report.names import Names, naming_keys, telling_keys, with_text_keys
from hwgender_torch.report.tables import ACCURACY, AUC, BALANCED, Column, Table
from hwgender_torch.status import OK

_RATE = "rate_"
_COLUMNS = {
    column.key: column
    for column in (
        *(ACCURACY, BALANCED, AUC, tables.LOG_LOSS, tables.CALIBRATION),
        Column("paper_accuracy", "Paper, %", lambda value: f"{100 * value:.2f}"),
        Column("difference", "Difference, points", points, interval=True),
        Column("p_value", "p", p_value),
        Column("p_value_to_best", "p against best", p_value),
        Column("seeds", "Seeds", count),
        Column("dimensions", "Dimensions", count),
        Column("pages_per_second", "Pages/s", speed),
    )
}


def check_shown(show: Sequence[str] | None) -> None:
    for key in show or ():
        if key not in _COLUMNS and not key.startswith(_RATE):
            raise InputError(f"show has no column {key}. Known: {', '.join(_COLUMNS)}, rate_CLASS")


class Sweep:
    """The rows of a report, with what they are called and what is shown of them."""

    def __init__(
        self,
        results: DataFrame,
        keys: Sequence[str],
        score: str = ACCURACY.key,
        rename: Mapping[str, str] | None = None,
        show: Sequence[str] | None = None,
    ) -> None:
        """`results` has a row for each method or failed job. `score` is the one that leads."""
        self.keys, self.score, self.show = list(keys), _COLUMNS[score], show
        self.names = Names(keys, {str(old): str(new) for old, new in (rename or {}).items()})
        self.results = results = with_text_keys(results, keys)
        self.finished = results[results["status"] == OK]
        # A failed seed has the same keys as the row of the other seeds.
        named = self.finished if len(self.finished) > 1 else results
        self.swept = telling_keys(named, keys)
        is_renamed = results["job"].isin(self.names.given).any()
        self.naming = ["job"] if is_renamed else naming_keys(named, keys)

    def unknown_names(self) -> list[str]:
        """What the user renames or asks to see, though there is no such thing."""
        texts = self.results[["job", *self.keys]].to_numpy().ravel()
        known = {*self.results, *_COLUMNS, *texts}
        return [name for name in (*self.names.given, *(self.show or ())) if name not in known]

    def column(self, key: str) -> Column:
        rate = Column(key, f"{key.removeprefix(_RATE)} found, %", percent, best=max)
        column = _COLUMNS.get(key, rate)
        heading = column.heading
        if key == "difference" and self.show:
            # The user's columns need not include the score that was compared.
            heading = f"Difference in {IN_WORDS[self.score.key]}, points"
        return replace(column, heading=self.names.given.get(key, heading))

    def _table(self, jobs: DataFrame, keys: Sequence[str], columns: list[Column]) -> Table:
        named = jobs.assign(**{key: jobs[key].map(self.names.value) for key in keys})
        first = [Column(key, self.names.heading(key)) for key in keys]
        return Table([*first, *columns], named.to_dict("records"), marks_best=True)

    def results_table(self) -> Table:
        if self.show:
            return self._table(self.finished, self.naming, [*map(self.column, self.show)])
        scores = dict.fromkeys([self.score.key, "accuracy", "paper_accuracy", "auc"])
        keys = ["seeds", *scores, "difference", "p_value", "pages_per_second"]
        columns = [
            replace(column, is_brief=column.key not in (self.score.key, "difference"))
            for column in map(self.column, keys)
        ]
        # Beside a job's name there is room for two keys. The table of details has them all.
        more = [key for key in self.swept if (self.results[key] != self.results["job"]).any()]
        shown = dict.fromkeys([*self.naming, *(more if len(more) <= 2 else [])])
        return self._table(self.finished, list(shown), columns)

    def details_table(self) -> Table:
        rates = [key for key in self.results if key.startswith(_RATE)]
        other = ACCURACY if self.score is BALANCED else BALANCED
        keys = [*rates, other.key, "auc", "log_loss", "calibration_error", "dimensions"]
        return self._table(self.finished, self.naming, [*map(self.column, keys)])

    def settings_table(self) -> Table:
        return self._table(self.finished[: None if self.keys else 0], ["job", *self.keys], [])

    def failures_table(self, with_keys: bool = True) -> Table:
        failed = self.results[self.results["status"] != OK]
        return self._table(failed, ["job", *self.keys * with_keys], [Column("status", "Cause")])
