"""Accuracy against what was swept. Each function gives None where its figure would say nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, Locator, LogLocator, NullLocator
from matplotlib.transforms import ScaledTranslation
from pandas import DataFrame

from hwgender_torch.evaluation.run import Run
from hwgender_torch.report import canvas
from hwgender_torch.report.canvas import BESIDE, COLOURS, GUIDE, PLOT, series, shortened, wrapped
from hwgender_torch.report.formats import one_line
from hwgender_torch.report.run_figures import MOST_CURVES, overlaid_roc
from hwgender_torch.report.sweep_tables import Sweep

# A figure that names its jobs shows the most accurate ones only, so that it fits on a page.
MOST_JOBS = 30
_MOST_CELLS = 400
_CHANCE = "Chance"
_PAPER: dict[str, Any] = {"marker": "D", "linestyle": "", "mfc": "none", "mew": 0.8}
_ROUND_TICKS: dict[str, Any] = {"nbins": 5, "steps": [1, 2, 5, 10]}
_BAR: dict[str, Any] = {"linewidth": 0.7, "alpha": 0.6, "zorder": 1}
_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2, "borderpad": 0}


def accuracy_lines(sweep: Sweep, chance: float | None = None) -> Figure | None:
    """Against a numeric key, with a line for each value of a second key."""
    jobs, keys, names = sweep.finished, sweep.swept, sweep.names
    numeric = [key for key in keys if _is_quantity(jobs, key)]
    if not numeric or len(keys) > 2:
        return None
    along = max(numeric, key=lambda key: jobs[key].nunique())
    across = [key for key in keys if key != along]
    lines = list(jobs.groupby(across, sort=False)) if across else [((), jobs)]
    if len(lines) > len(COLOURS) or len(lines) == len(jobs):
        return None
    labels = [wrapped(" ".join(map(names.value, values)), 14) or "Measured" for values, _ in lines]
    title = shortened(" ".join(map(names.heading, across)), 21)
    size = (1.5 if across else PLOT[0], 2.0)
    figure, axes = _accuracy_axes(sweep, one_line(names.heading(along)), size)
    handles = [
        _line(axes, sweep, line, along, series(index), nudge=index - (len(lines) - 1) / 2)
        for index, (_, line) in enumerate(lines)
    ]
    if np.isfinite(_paper(sweep, jobs)).any():
        handles += axes.plot([], [], color="black", **_PAPER)
        labels.append("Paper")
    if chance is not None:
        handles.append(axes.axhline(100 * chance, **GUIDE))
        labels.append(_CHANCE)
    if across:
        axes.legend(handles, labels, title=title, **BESIDE)
    elif len(handles) > 1:
        axes.legend(handles, labels, **_ABOVE)
    _tick_values(axes, np.unique(_numbers(jobs, along)))
    return figure


def accuracy_map(sweep: Sweep) -> Figure | None:
    """Against two keys whose values cross."""
    jobs, keys, names = sweep.finished, sweep.swept, sweep.names
    if len(keys) != 2:
        return None
    rows, columns = (_ordered_values(jobs, key) for key in keys)
    cells = len(rows) * len(columns)
    if min(len(rows), len(columns)) < 2 or cells > _MOST_CELLS or len(jobs) <= cells / 2:
        return None
    grid = jobs.pivot(index=keys[0], columns=keys[1], values=sweep.score.key).loc[rows, columns]
    scores = 100 * grid.to_numpy(float)
    # Shades span five points at least, so that noise does not look like a contrast.
    span = min(np.nanmin(scores), np.nanmax(scores) - 5), np.nanmax(scores)
    texts = grid.map(lambda value: "" if pd.isna(value) else f"{value:.1%}")
    texts = texts.rename(index=names.value, columns=names.value)
    down, across = (one_line(names.heading(key)) for key in keys)
    return canvas.heat_map(
        scores, texts.rename_axis(index=down, columns=across), span, _title(sweep)
    )


def accuracy_dots(sweep: Sweep, chance: float | None = None) -> Figure | None:
    """A row for each job, whatever was swept."""
    if sweep.finished.empty:
        return None
    jobs = _best(sweep, sweep.finished)
    figure, axes = _dots(sweep, jobs, sweep.score.key)
    if np.isfinite(paper := _paper(sweep, jobs)).any():
        axes.plot(paper, range(len(jobs)), color=COLOURS[1], label="Paper", **_PAPER)
    if chance is not None:
        axes.axvline(100 * chance, label=_CHANCE, **GUIDE)
    if len(axes.lines) > 1:
        axes.legend(**_ABOVE)
    return figure


def differences(sweep: Sweep) -> Figure | None:
    jobs = sweep.finished
    if not np.nan_to_num(_interval(jobs, "difference")).any():
        return None
    figure, axes = _dots(sweep, _best(sweep, jobs[jobs["difference"].notna()]), "difference")
    axes.axvline(0, **GUIDE)
    return figure


def roc(sweep: Sweep, methods: Mapping[str, Sequence[Run]]) -> Figure | None:
    jobs = _best(sweep, sweep.finished, MOST_CURVES)
    labels = zip(_labels(sweep, jobs), jobs["job"], strict=True)
    return overlaid_roc([(label, methods[job]) for label, job in labels if job in methods])


def accuracy_against_speed(sweep: Sweep, chance: float | None = None) -> Figure | None:
    timed = _best(sweep, sweep.finished[_numbers(sweep.finished, "pages_per_second") > 0])
    if len(timed) < 2:
        return None
    figure, axes = _accuracy_axes(sweep, "Pages a second", (1.9, PLOT[1]))
    rates, labels = _numbers(timed, "pages_per_second"), _labels(sweep, timed)
    for index, point in enumerate(zip(rates, _percents(timed, sweep.score.key), strict=True)):
        axes.plot(*point, linestyle="", **series(index))
    if chance is not None:
        axes.axhline(100 * chance, **GUIDE)
        labels.append(_CHANCE)
    axes.legend(axes.lines, labels, **BESIDE)
    axes.vlines(rates, *_interval(timed, sweep.score.key), colors=COLOURS, **_BAR)
    # A factor of five holds two round ticks. With fewer, matplotlib crowds in linear ones.
    axes.set(xscale="log", xlim=(rates.min() / 2.25, rates.max() * 2.25))
    narrow = rates.max() < 25 * rates.min()
    _tick(axes, LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    return figure


def _title(sweep: Sweep, column: str | None = None) -> str:
    return one_line(sweep.column(column or sweep.score.key).heading)


def _accuracy_axes(sweep: Sweep, x_title: str, size: tuple[float, float]) -> tuple[Figure, Axes]:
    figure, axes = canvas.new_axes(size, xlabel=x_title, ylabel=_title(sweep))
    axes.locator_params("y", **_ROUND_TICKS)
    return figure, axes


def _tick(axes: Axes, locator: Locator) -> None:
    axes.xaxis.set(major_locator=locator, major_formatter="{x:g}", minor_locator=NullLocator())


def _tick_values(axes: Axes, values: np.ndarray) -> None:
    """Use a log scale if it spreads the sorted values more evenly."""
    if values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values):
        axes.set_xscale("log")
    axes.autoscale_view()
    _tick(axes, _Uncrowded(values.tolist()))


def _unevenness(values: np.ndarray) -> float:
    return np.diff(values).max() / np.ptp(values)


class _Uncrowded(FixedLocator):
    """Ticks those of the values that fit, at whatever width the layout leaves to the plot."""

    def __call__(self: Any) -> Any:
        axes, ticks, free_from = self.axis.axes, [], -np.inf
        middles = axes.transData.transform(np.c_[self.locs, self.locs])[:, 0] / axes.figure.dpi
        # A digit takes a sixteenth of an inch, and labels stay a digit apart.
        halves = np.array([len(f"{value:g}") + 1 for value in self.locs]) / 32
        starts, ends = middles - halves, middles + halves
        for value, start, end in zip(self.locs, starts, ends, strict=True):
            if free_from <= start and end <= starts[-1]:
                ticks.append(value)
                free_from = end
        # The last label sets the right margin, so it must not come and go with the width.
        return np.r_[ticks, self.locs[-1]]


def _line(
    axes: Axes, sweep: Sweep, jobs: DataFrame, key: str, style: dict[str, Any], nudge: float
) -> Line2D:
    """Lines are nudged apart by a point or two, so that their bars do not hide each other."""
    jobs = jobs.iloc[np.argsort(_numbers(jobs, key))]
    x = _numbers(jobs, key)
    (line,) = axes.plot(x, _percents(jobs, sweep.score.key), **style)
    bars = axes.vlines(x, *_interval(jobs, sweep.score.key), color=style["color"], **_BAR)
    (paper,) = axes.plot(x, _paper(sweep, jobs), color=style["color"], **_PAPER)
    nudged = axes.transData + ScaledTranslation(nudge / 45, 0, axes.figure.dpi_scale_trans)
    for artist in (line, bars, paper):
        artist.set_transform(nudged)
    return line


def _dots(sweep: Sweep, jobs: DataFrame, column: str) -> tuple[Figure, Axes]:
    title = _title(sweep, column)
    figure, axes = canvas.new_axes(xlabel=title, ylim=(len(jobs) - 0.3, -0.7), axisbelow=True)
    rows = range(len(jobs))
    axes.hlines(rows, *_interval(jobs, column), color=COLOURS[0], linewidth=1)
    axes.plot(_percents(jobs, column), rows, linestyle="", label="Measured", **series(0))
    axes.set_yticks(rows, _labels(sweep, jobs), linespacing=1.15, va="center")
    axes.locator_params("x", **_ROUND_TICKS)
    axes.grid(axis="x", color="#e8e8e8", linewidth=0.6)
    axes.tick_params(axis="y", length=0)
    row_height = canvas.size_of(axes.get_yticklabels())[1] + 0.04
    figure.set_size_inches(2.25, (len(jobs) + 0.4) * row_height)
    return figure, axes


def _labels(sweep: Sweep, jobs: DataFrame) -> list[str]:
    """A bare number needs its key beside it; a name speaks for itself."""

    def describe(key: str, value: str) -> str:
        named = any(map(str.isalpha, value)) and value.lower() not in ("true", "false", "none")
        return value if named or key == "job" else f"{sweep.names.heading(key)} {value}"

    rows = jobs[sweep.naming].astype(str).map(sweep.names.value).to_numpy()
    return [wrapped(", ".join(map(describe, sweep.naming, row)), 40) for row in rows]


def _numbers(jobs: DataFrame, column: str) -> np.ndarray:
    """NaN for text, and throughout if there is no such column."""
    return pd.to_numeric(jobs.reindex(columns=[column])[column], errors="coerce").to_numpy(float)


def _is_quantity(jobs: DataFrame, key: str) -> bool:
    values = _numbers(jobs, key)
    return key != "seed" and np.isfinite(values).all() and len(set(values)) > 1


def _percents(jobs: DataFrame, column: str) -> np.ndarray:
    return 100 * _numbers(jobs, column)


def _interval(jobs: DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    return _percents(jobs, f"{column}_low"), _percents(jobs, f"{column}_high")


def _paper(sweep: Sweep, jobs: DataFrame) -> np.ndarray:
    """The papers print plain accuracy, which has no place on an axis of another score."""
    return _percents(jobs, f"paper_{sweep.score.key}")


def _ordered_values(jobs: DataFrame, key: str) -> list[str]:
    """Numbers in ascending order, then the rest as they were swept."""
    return list(jobs[key].iloc[np.argsort(_numbers(jobs, key), kind="stable")].unique())


def _best(sweep: Sweep, jobs: DataFrame, most: int = MOST_JOBS) -> DataFrame:
    scores = pd.Series(_numbers(jobs, sweep.score.key), jobs.index)
    return jobs[scores.rank(method="first", ascending=False) <= most]
