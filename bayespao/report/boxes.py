"""Trees of labelled boxes, on a figure that is sized to them so that no text overlaps.

Lengths are in points at a 10-point font, and grow with the style's font.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from bayespao.report.canvas import PLAIN, children_of, ink, new_figure, tree_rows

NAME: dict[str, Any] = {"size": 9, "weight": "bold"}
SMALL: dict[str, Any] = {"size": 8, "weight": "normal"}
TITLE: dict[str, Any] = {"size": 12, "weight": "bold"}
PAD, MARGIN, HEADING = 7, 10, 40
WIDEST = 800


class Box(NamedTuple):
    """A node, and the line that leads to it. A parent comes before its children."""

    parent: int
    name: str
    colour: str | None = None
    below: str = ""
    beside: str = ""
    edge: str = ""
    edge_width: float = 1.0


class Layout(NamedTuple):
    """The left side, middle height and width of each box, and the height that they share."""

    left: NDArray[np.float64]
    middle: NDArray[np.float64]
    width: NDArray[np.float64]
    height: float


def draw_boxes(
    boxes: Sequence[Box], title: str, subtitle: str, *, figure: Figure | None, fold: bool = False
) -> Figure:
    """Draw the tree from left to right.

    With `fold`, a binary tree too deep for a page runs downward instead, like a flow chart.
    """
    parents = [box.parent for box in boxes]
    layout = _lay_out(boxes, _depths(parents), tree_rows(parents), spacing=6)
    if fold and (layout.left + layout.width).max() > WIDEST:
        layout = _lay_out(boxes, *_folded(parents), spacing=22)
    beside = [_width(box.beside, SMALL) + PAD for box in boxes]
    right = (layout.left + layout.width + beside).max()
    width = max(right, _width(title, TITLE), _width(subtitle, SMALL)) + 2 * MARGIN
    top, bottom = -layout.height / 2 - HEADING - MARGIN, layout.middle.max() + layout.height

    figure = new_figure(figure, width / 72, (bottom - top) / 72)
    figure.set_layout_engine("none")
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-MARGIN, width - MARGIN), ylim=(bottom, top))
    ax.set_axis_off()
    _write(ax, 0, top + MARGIN + 6, title, TITLE)
    _write(ax, 0, top + MARGIN + 22, subtitle, SMALL, color=ink(0.7))
    for node, box in enumerate(boxes):
        if box.parent >= 0:
            _draw_edge(ax, layout, node, box)
        _draw_box(ax, layout, node, box)
    return figure


def _depths(parents: Sequence[int]) -> NDArray[np.int64]:
    depths = np.zeros(len(parents), np.int64)
    for node, parent in enumerate(parents):
        depths[node] = depths[parent] + 1 if parent >= 0 else 0
    return depths


def _folded(parents: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return columns and rows that put the larger subtree below a node and the smaller beside it.

    So there are at most log2(n) columns.
    """
    children, n = children_of(parents), len(parents)
    sizes, heights = np.ones(n), np.ones(n)
    for node in reversed(range(n)):
        if children[node]:
            children[node].sort(key=sizes.__getitem__)
            sizes[node] += sizes[children[node]].sum()
            heights[node] = heights[children[node]].sum()
    columns, rows = np.zeros(n, np.int64), np.zeros(n)
    for node in range(n):
        if children[node]:
            beside, below = children[node]
            columns[beside], rows[beside] = columns[node] + 1, rows[node]
            columns[below], rows[below] = columns[node], rows[node] + heights[beside]
    return columns, rows


def _lay_out(
    boxes: Sequence[Box], columns: NDArray[np.int64], rows: NDArray[np.float64], *, spacing: float
) -> Layout:
    height = 30 if any(box.below for box in boxes) else 16
    needed = np.array([max(_width(b.name, NAME), _width(b.below, SMALL)) for b in boxes]) + 2 * PAD
    widths = np.zeros(columns.max() + 1)
    np.maximum.at(widths, columns, needed)
    gap = max(_width(box.edge, SMALL) for box in boxes) + 3 * PAD
    lefts = np.cumsum(widths + gap) - widths - gap
    return Layout(lefts[columns], rows * (height + spacing), widths[columns], height)


def _draw_edge(ax: Axes, layout: Layout, node: int, box: Box) -> None:
    x, y = layout.left[node], layout.middle[node]
    left, start = layout.left[box.parent], layout.middle[box.parent]
    if x == left:
        x += 2 * PAD
        path = [x, x], [start, y]
        label_at = x + PAD, y - layout.height / 2 - 10
    else:
        bend = left + layout.width[box.parent] + PAD
        path = [left + PAD, bend, bend, x], [start, start, y, y]
        label_at = bend + PAD, y - 6 - box.edge_width / 2
    style: dict[str, Any] = {"solid_capstyle": "butt", "solid_joinstyle": "round"}
    ax.plot(*path, color=ink(0.35), linewidth=box.edge_width * _scale(), zorder=1, **style)
    _write(ax, *label_at, box.edge, SMALL)


def _draw_box(ax: Axes, layout: Layout, node: int, box: Box) -> None:
    x, y, width = layout.left[node], layout.middle[node], layout.width[node]
    outline = FancyBboxPatch(
        (x, y - layout.height / 2),
        width,
        layout.height,
        boxstyle="round,pad=0,rounding_size=4",
        facecolor=ink(0.2, box.colour) if box.colour else ink(0.05),
        edgecolor=box.colour or ink(0.5),
        linewidth=_scale(),
        zorder=2,
    )
    ax.add_patch(outline)
    _write(ax, x + PAD, y - 6 * bool(box.below), box.name, NAME)
    _write(ax, x + PAD, y + 7, box.below, SMALL, color=ink(0.8))
    _write(ax, x + width + PAD, y, box.beside, SMALL, color=ink(0.8))


def _write(ax: Axes, x: float, y: float, text: str, font: dict[str, Any], **style: Any) -> None:
    if text:
        size, weight = font["size"] * _scale(), font["weight"]
        ax.text(x, y, text, size=size, weight=weight, va="center_baseline", **style, **PLAIN)


def _width(text: str, font: dict[str, Any]) -> float:
    width, *_ = text_to_path.get_text_width_height_descent(text, FontProperties(**font), False)
    return 1.08 * width  # Hinting widens small text on a screen.


def _scale() -> float:
    return mpl.rcParams["font.size"] / 10
