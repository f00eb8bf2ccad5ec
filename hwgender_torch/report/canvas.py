"""What every figure shares: style, size, and being saved as PDF for papers and SVG for the page.

Margins are worked out from the labels beforehand, since a layout engine draws everything twice.
"""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import NullLocator, StrMethodFormatter

from hwgender_torch.atomic import atomic_path
from hwgender_torch.report.tables import SYNTHETIC, one_line

# Inches: one column of a two-column paper, and both.
COLUMN, PAGE = 3.4, 7.0
_FIRST_LINE, _NEXT_LINE = 0.15, 0.19
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^vPX"
GUIDE: dict[str, Any] = {"color": "#888888", "linewidth": 0.7, "linestyle": "--", "zorder": 1}
_STYLE = {
    # Both come with matplotlib. STIX matches a paper's Times and takes a third of the work to
    # embed; DejaVu adds Hebrew and Arabic.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
}


@contextmanager
def paper_style() -> Iterator[None]:
    """Make and save figures inside this. The caller's own matplotlib settings come back after."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # Scripts that both fonts lack show as boxes. The tables have the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def shortened(value: Any, length: int) -> str:
    """Names tend to differ at their ends, so it is the middle that goes."""
    text, half = one_line(value), (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def wrapped(value: Any, width: int) -> str:
    return textwrap.fill(shortened(value, 2 * width), width)


def width_of(labels: Iterable[str]) -> float:
    """Inches taken by the widest line."""
    font = FontProperties()
    lines = {line for label in labels for line in label.splitlines()}
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, font, ismath=False)[0] for line in lines), default=0) / 72


def height_of(labels: Iterable[str]) -> float:
    return _FIRST_LINE + _NEXT_LINE * max(label.count("\n") for label in labels)


def new_axes(
    width: float = COLUMN,
    height: float = 2.2,
    *,
    left: float = 0.52,
    right: float = 0.14,
    bottom: float = 0.42,
    top: float = 0.2,
) -> tuple[Figure, Axes]:
    """In inches: the figure's width, the height of the plot itself, and the margins around it."""
    total = bottom + height + top
    figure = Figure(figsize=(width, total))
    box = (left / width, bottom / total, 1 - (left + right) / width, height / total)
    return figure, figure.add_axes(box)


def tick_values(axes: Axes, values: np.ndarray) -> None:
    """Use a log scale if it spreads the sorted values more evenly, and tick those that fit."""
    if values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.autoscale_view()
    inches = axes.transData.transform(np.c_[values, values])[:, 0] / axes.figure.dpi
    ticks, free_from = [], -np.inf
    for value, middle in zip(values, inches, strict=True):
        half = width_of([f"{value:g}"]) / 2 + 0.03
        if middle - half >= free_from:
            ticks.append(value)
            free_from = middle + half
    axes.set_xticks(ticks)


def _unevenness(values: np.ndarray) -> float:
    return np.diff(values).max() / np.ptp(values)


def heat_map(
    shades: np.ndarray,
    texts: Sequence[Sequence[str]],
    rows: Sequence[Any],
    columns: Sequence[Any],
    *,
    row_title: str,
    column_title: str,
) -> Figure:
    """Cells shaded from 0 to 1, each with its value written in it. NaN leaves a cell empty."""
    row_labels = [wrapped(row, 16) for row in rows]
    column_labels = [wrapped(column, 12) for column in columns]
    cell_texts = [text for line in texts for text in line]
    left = width_of(row_labels) + 0.36
    needed = left + 0.14 + len(columns) * (width_of(cell_texts + column_labels) + 0.08)
    cell_height = max(height_of(cell_texts + row_labels) + 0.1, 2.2 / len(rows))
    figure, axes = new_axes(
        max(COLUMN, needed),
        cell_height * len(rows),
        left=left,
        bottom=height_of(column_labels) + 0.29,
    )
    axes.pcolormesh(shades, cmap="Blues", vmin=-0.05, vmax=1.1, edgecolors="white", linewidth=1)
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.62 else "black"
        axes.text(column + 0.5, row + 0.5, texts[row][column], ha="center", va="center", c=colour)
    axes.set_xticks(np.arange(len(columns)) + 0.5, column_labels)
    axes.set_yticks(np.arange(len(rows)) + 0.5, row_labels)
    axes.set(xlabel=one_line(column_title), ylabel=one_line(row_title), ylim=(len(rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def save_figures(
    folder: Path, figures: Mapping[str, Figure | None], synthetic: bool
) -> dict[str, bytes]:
    """Write each as PDF and return it as SVG. None takes away what an earlier run left."""
    drawings = {}
    for name, figure in figures.items():
        path = folder / f"{name}.pdf"
        if figure is None:
            path.unlink(missing_ok=True)
            continue
        if synthetic:
            x, y = figure.get_size_inches() - (0.14, 0.04)
            figure.text(
                x,
                y,
                SYNTHETIC,
                transform=figure.dpi_scale_trans,
                ha="right",
                va="top",
                size=8,
                color="#a33e00",
            )
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format="pdf")
        svg = io.BytesIO()
        figure.savefig(svg, format="svg")
        drawings[name] = svg.getvalue()
    return drawings
