"""Pictures of a search, and of the shrinkage of siblings."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.heuristic_spread import Integers
from bayespao.inference.shrinkage import Shrinkage, half_width
from bayespao.report.canvas import PLAIN, ink, new_figure, short_labels
from bayespao.report.plot_plan import TITLE
from bayespao.search.nodes import EXPANDED, GOAL
from bayespao.search.result import SearchResult

MOST_ROWS = 50


def plot_search(
    result: SearchResult, *, max_nodes: int = 2000, figure: Figure | None = None
) -> Figure:
    """Draw the search tree, with each node at the cost that a solution through it should have.

    Lines lead to the nodes that were expanded. Dead ends and their stand-ins are left out.

    Parameters
    ----------
    result
        From `bhs`.
    max_nodes
        How many nodes of each kind to draw at most, evenly spaced in order of discovery.
    figure
        A figure to draw on, in place of a new one.
    """
    if not isinstance(result, SearchResult):
        raise BayesPAOError(f"Cannot draw a {type(result).__name__}; give a result of bp.bhs.")
    nodes, most = result.nodes, whole_number("max_nodes", max_nodes, low=1)
    depth, total = nodes.path_lengths(), nodes.cost + result.beliefs[0]
    points = np.column_stack([depth, total])
    expanded = _spaced(result.fitted[nodes.status[result.fitted] >= EXPANDED], most)
    waiting = _spaced(result.fitted[nodes.status[result.fitted] < EXPANDED], most)
    goals = _spaced(np.flatnonzero(nodes.status == GOAL), most)

    figure = new_figure(figure, 7.5, 4.5)
    axes = figure.subplots()
    linked = expanded[np.isin(nodes.parent[expanded], result.fitted)]
    linked = np.r_[linked, goals[np.isin(nodes.parent[goals], expanded)]]
    lines = np.stack([points[nodes.parent[linked]], points[linked]], axis=1)
    to_goal = nodes.status[linked] == GOAL
    axes.add_collection(LineCollection(list(lines[to_goal]), colors=ink(0.12), lw=0.4, zorder=0))
    axes.add_collection(
        LineCollection(list(lines[~to_goal]), colors=ink(0.5, "C0"), lw=0.7, zorder=1)
    )
    axes.scatter(
        depth[waiting], total[waiting], s=30, marker="_", color=ink(0.4), label="not expanded"
    )
    axes.scatter(depth[expanded], total[expanded], s=12, color="C0", label="expanded")
    axes.scatter(depth[goals], total[goals], s=30, marker="_", color="C2", label="goal")
    title = f"{result.status.capitalize()}: {result.expanded:,} expanded, {result.generated:,} seen"
    if result.goal is not None:
        path = nodes.lineage(result.goal)
        path = path[np.isin(path, result.fitted) | (path == result.goal)]
        axes.plot(
            *points[path].T, color="C1", lw=2, marker="*", ms=11, markevery=[-1], label="solution"
        )
        axes.axhline(result.cost, color="C1", lw=0.8, ls=":")
        title += f", cost {result.cost:.6g}"
    axes.set(xlabel="depth", ylabel="estimated cost of a solution")
    axes.set_title(title, **TITLE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def plot_shrinkage(
    result: SearchResult | Shrinkage, *, parent: int | None = None, figure: Figure | None = None
) -> Figure:
    """Draw siblings' raw estimates, and where shrinkage moved them, with 90% intervals.

    Parameters
    ----------
    result
        From `bhs` or `shrink`. Of over 50 siblings, 50 are drawn, evenly spaced by rank.
    parent
        The node whose children to draw, as numbered by `SearchResult.to_frame`. Left out, it is
        the first with the most children.
    figure
        A figure to draw on, in place of a new one.
    """
    names: list[object]
    rows: Integers
    if isinstance(result, Shrinkage):
        rows, raw, mean, sd = np.isfinite(result.y).nonzero()[0], result.y, result.mean, result.sd
        names, title, unit = list(range(len(raw))), f"Shrinkage by {result.method}", "value"
    elif isinstance(result, SearchResult):
        rows, raw, (mean, sd) = _children(result, parent), result.nodes.estimate, result.beliefs
        names, title, unit = list(result.states), "No estimates to shrink", "cost to go"
        if len(rows):
            above = result.nodes.family[rows[0]]
            title = f"Children of {short_labels([names[above]], 40)[0]}" if above >= 0 else "Start"
    else:
        raise BayesPAOError(
            f"Cannot draw a {type(result).__name__}; give a result of bp.bhs or bp.shrink."
        )
    rows = _spaced(rows[raw[rows].argsort()], MOST_ROWS)
    height = np.arange(len(rows))

    figure = new_figure(figure, 7, 1.8 + 0.19 * len(rows))
    axes = figure.subplots()
    axes.hlines(height, raw[rows], mean[rows], color=ink(0.3), lw=0.8, ls=":")
    axes.plot(raw[rows], height, "o", color=ink(0.6), mfc="none", ms=5, label="raw estimate")
    half = half_width(0.9) * sd[rows]
    axes.errorbar(mean[rows], height, xerr=half, fmt="o", ms=4, label="shrunk, with a 90% interval")
    axes.set_yticks(height, short_labels(names[row] for row in rows), fontsize="small", **PLAIN)
    axes.set(xlabel=unit, ylim=(len(rows), -1))
    axes.set_title(title, **TITLE, **PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _children(result: SearchResult, parent: int | None) -> Integers:
    fitted = result.fitted
    family = result.nodes.family[fitted]
    if parent is None:
        return fitted[family == np.bincount(family + 1, minlength=1).argmax() - 1]
    if whole_number("parent", parent) not in family:
        raise BayesPAOError(f"parent is {parent}; give a node whose children have estimates.")
    return fitted[family == parent]


def _spaced(items: Integers, most: int) -> Integers:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
