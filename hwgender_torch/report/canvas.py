"""What every figure shares: style, layout, and being saved as PDF and SVG."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from pandas import DataFrame

from hwgender_torch.atomic import atomic_path
from hwgender_torch.report.formats import one_line
from hwgender_torch.report.tables import SYNTHETIC

# Inches: one column of a two-column paper, a plot that fits in it, and the blank edge around.
_COLUMN, PLOT, _EDGE = 3.4, (2.6, 2.2), 0.06
_DPI = 100
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Below 50 steps, matplotlib draws a colour bar as vectors.
_SHADES = ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.04, 0.91, 48)))
MARKERS = "os^vPX"
GUIDE: dict[str, Any] = {"color": "#888888", "linewidth": 0.7, "linestyle": "--", "zorder": 1}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
_IN_CELL: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
_STYLE = {
    # Both come with matplotlib. STIX matches a paper's Times and takes a third of the work to
    # embed; DejaVu adds Hebrew and Arabic.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "text.parse_math": False,
    # Text is measured in pixels, and must come out as wide as it is in the PDF.
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 1,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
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


class _Ruler(FigureCanvasBase):
    """Text is measured once for each renderer, and Agg's canvas makes a new one at every resize."""

    _renderer = RendererAgg(1, 1, _DPI)

    def get_renderer(self) -> RendererAgg:
        return self._renderer


def new_axes(size: tuple[float, float] = PLOT, **settings: Any) -> tuple[Figure, Axes]:
    """The plot fills the figure, at its least size, until `lay_out` adds room for the labels."""
    figure = _Ruler(Figure(size, _DPI)).figure
    figure.subplots_adjust(0, 0, 1, 1)
    return figure, figure.add_subplot(**settings)


def size_of(artists: Iterable[Artist]) -> np.ndarray:
    """The greatest width and the greatest height, in inches."""
    return np.max([artist.get_window_extent().size for artist in artists], axis=0) / _DPI


def lay_out(figure: Figure, synthetic: bool) -> None:
    """Grow the figure by what surrounds its plot, and place the plot in it."""
    axes: Any = figure.axes[0]
    if synthetic:
        axes.set_title(SYNTHETIC, loc="right", y=1, size=8, color="#a33e00")
    # A layout only makes margins, so the plot has to be as long as what stands along its sides.
    beside = filter(None, [axes.yaxis.label, axes.get_legend()])
    sides = size_of([axes.xaxis.label])[0], size_of(beside)[1]
    figure.set_size_inches(*np.maximum(figure.get_size_inches(), sides))
    width, height = axes.get_tightbbox().size / _DPI + 2 * _EDGE
    figure.set_size_inches(max(_COLUMN, width), height)
    # An engine set on the figure would run again, with a whole extra draw, for each format.
    ConstrainedLayoutEngine(w_pad=_EDGE, h_pad=_EDGE).execute(figure)


def heat_map(
    values: np.ndarray, texts: DataFrame, span: tuple[float, float] = (0, 1), bar: str = ""
) -> Figure:
    """Cells shaded over `span`, or not at all for NaN. `texts` fills them and names both axes.

    `bar` is the title of a colour bar, if there is to be one.
    """
    rows, columns = texts.axes
    figure, axes = new_axes(xlabel=columns.name, ylabel=rows.name)
    scale = Normalize(*span)
    cells = axes.pcolormesh(values, cmap=_SHADES, norm=scale, edgecolors="white", linewidth=1)
    for (row, column), shade in np.ndenumerate(scale(values)):
        colour = "white" if shade > 0.62 else "black"
        axes.text(column + 0.5, row + 0.5, texts.iat[row, column], c=colour, **_IN_CELL)
    axes.set_xticks(np.arange(len(columns)) + 0.5, [wrapped(column, 12) for column in columns])
    axes.set_yticks(np.arange(len(rows)) + 0.5, [wrapped(row, 16) for row in rows])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    cell = size_of(axes.texts)
    width = max(cell[0], size_of(axes.get_xticklabels())[0]) + 0.08
    height = max(cell[1], size_of(axes.get_yticklabels())[1]) + 0.06
    figure.set_size_inches(len(columns) * width, max(len(rows) * height, PLOT[1]))
    if bar:
        inch = 1 / max(figure.get_figwidth(), 2)
        beside = axes.inset_axes((1 + 0.08 * inch, 0, 0.1 * inch, 1))
        figure.colorbar(cells, beside, label=bar)
        beside.collections[-1].set_edgecolor("face")  # Viewers show seams otherwise.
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
        lay_out(figure, synthetic)
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format="pdf")
        svg = io.BytesIO()
        figure.savefig(svg, format="svg")
        drawings[name] = svg.getvalue()
    return drawings
