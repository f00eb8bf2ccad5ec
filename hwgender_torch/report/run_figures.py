"""One run's ROC curves, calibration and confusion matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from hwgender_torch.evaluation.run import Run
from hwgender_torch.evaluation.scores.metrics import calibration_bins
from hwgender_torch.report import canvas
from hwgender_torch.report.canvas import BESIDE, COLOURS, GUIDE, PLOT
from hwgender_torch.report.formats import count

Curve = tuple[np.ndarray, np.ndarray]

# Classes have a curve each while colours last; past that, they are averaged.
MOST_CURVES = len(COLOURS)
_MOST_CONFUSED = 12
_MOST_CORNERS = 500
_DASHES = ("-", "--", ":", "-.")


def roc(run: Run) -> Figure | None:
    """Each class against the rest. None if the scored pages are all of one class."""
    curves = _class_curves(run)
    if len(curves) > MOST_CURVES:
        curves = {f"Mean of {len(curves)} classes": _mean_curve([*curves.values()])}
    return _roc_figure([*curves.items()]) if curves else None


def overlaid_roc(methods: Sequence[tuple[str, Sequence[Run]]]) -> Figure | None:
    """A curve for each named method: the mean over its seeds and classes."""
    found = [
        (name, [curve for run in runs for curve in _class_curves(run).values()])
        for name, runs in methods
    ]
    curves = [(name, _mean_curve(own)) for name, own in found if own]
    return _roc_figure(curves) if len(curves) > 1 else None


def _class_curves(run: Run) -> dict[str, Curve]:
    truth, probabilities = _truth(run), run.probabilities
    present = np.unique(truth)
    return {
        run.classes[code]: roc_curve(truth == code, probabilities[:, code])[:2]
        # With two classes, one curve is the other's mirror image.
        for code in (present[1:] if len(run.classes) == 2 else present)
        if len(present) > 1
    }


def _mean_curve(curves: Sequence[Curve]) -> Curve:
    if len(curves) == 1:
        return curves[0]
    # Just before and after each corner, so that the area is the mean of the areas.
    corners = np.unique(np.concatenate([x for x, _ in curves]))
    grid = np.add.outer(corners, [-1e-12, 1e-12]).ravel()
    return grid.clip(0, 1), np.mean([np.interp(grid, *curve) for curve in curves], axis=0)


def _roc_figure(curves: Sequence[tuple[str, Curve]]) -> Figure:
    figure, axes = _unit_square("False positive rate", "True positive rate")
    lines = [
        axes.plot(*_thinned(*curve), color=COLOURS[index], ls=_DASHES[index % 4])[0]
        for index, (_, curve) in enumerate(curves)
    ]
    labels = [f"AUC {auc(*curve):.3f}: {canvas.shortened(name, 28)}" for name, curve in curves]
    legend = axes.legend(lines, labels, handlelength=2, loc="lower right")
    # A legend that reaches over the diagonal would run into the curves.
    if sum(canvas.size_of([legend]) / PLOT) > 1:
        axes.legend(lines, labels, handlelength=2, **BESIDE)
    return figure


def calibration(run: Run) -> Figure:
    confidence, accuracy, counts = calibration_bins(_truth(run), run.probabilities)
    figure, axes = _unit_square("Probability of the predicted class", "Share right")
    axes.plot(confidence, accuracy, color=COLOURS[0], linewidth=0.8)
    areas = 4 + 90 * counts / counts.max()
    axes.scatter(confidence, accuracy, areas, COLOURS[0], linewidths=0, clip_on=False, zorder=3)
    return figure


def confusion(run: Run) -> Figure | None:
    """None where there are too many classes to read; the table has them all."""
    if len(run.classes) > _MOST_CONFUSED:
        return None
    counts = np.array(run.metrics["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    texts = [
        [f"{count(n)}\n{n / sum(row):.0%}" if sum(row) else "0" for n in row] for row in counts
    ]
    table = pd.DataFrame(texts, run.classes, run.classes)
    return canvas.heat_map(shares, table.rename_axis(index="True", columns="Predicted"))


def _truth(run: Run) -> np.ndarray:
    return pd.Index(run.classes).get_indexer(run.scored["label"])


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners that begin each short stretch of a rising curve, and the one before each."""
    stretch = np.floor((x + y) * _MOST_CORNERS / 2)
    ends = np.flatnonzero(np.diff(stretch))
    kept = np.unique(np.r_[0, ends, ends + 1, len(x) - 1])
    return x[kept], y[kept]


def _unit_square(x_title: str, y_title: str) -> tuple[Figure, Axes]:
    figure, axes = canvas.new_axes(xlabel=x_title, ylabel=y_title)
    axes.plot((0, 1), (0, 1), **GUIDE)
    axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1), xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    return figure, axes
