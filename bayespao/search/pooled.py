"""The default beliefs: estimates shrunk toward their family and its depth, by shared spreads.

This is the closed form of the model in `inference.heuristic_families`, on the rows of a search.
Between refits the spreads stand still, and each new family updates its own depth's mean.
"""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable

from bayespao.inference.heuristic_fit import toward
from bayespao.inference.shrinkage import LARGEST
from bayespao.search.nodes import EXPANDED, GOAL, Nodes, Record

MOST_MOVE = 4.0
"""No estimate is moved by more than this many of its own standard deviations."""

LEAD = 1.2
"""The spread of costs to go over the lead of the cheapest step, chosen by simulation."""

RECENT = 200
"""The latest expansions that say what a solution costs."""

FIT = np.dtype(
    [
        ("within2", "f8"),  # as in `Spreads`; 0 until there is a fit
        ("between2", "f8"),
        ("doubt2", "f8"),
        ("ceiling", "f8"),
        ("totals", "f8"),  # 1 if total costs are pooled, and 0 if costs to go
    ]
)
LEVEL = np.dtype([("mean", "f8"), ("precision", "f8")])
"""The belief about the mean at one depth."""


@njit(cache=True)
def ceiling(nodes: Nodes) -> float:
    """Return twice the cost that a solution is thought to have, going by the latest expansions.

    An estimate above it is a stand-in for infinity, or as good as one.
    """
    totals, count = np.empty(RECENT), 0
    for row in range(len(nodes) - 1, -1, -1):
        node = nodes[row]
        if node.status >= EXPANDED:
            totals[count] = node.arrival + abs(node.estimate) + 3 * math.sqrt(node.variance)
            count += 1
            if count == RECENT:
                break
    middle = totals[np.argsort(totals[:count])[(count - 1) // 2]] if count else LARGEST
    return min(2 * middle, LARGEST / 10)


@register_jitable
def informs(status: Record, estimate: Record, ceiling: float) -> Record:
    """Return whether a node informs the model: all do but goals, dead ends and their stand-ins."""
    return (status != GOAL) & (abs(estimate) <= ceiling)


@njit(cache=True)
def family_end(nodes: Nodes, first: int) -> int:
    """Return the row after the last sibling of the node in row `first`."""
    stop = first + 1
    while stop < len(nodes) and nodes[stop].family == nodes[first].family:
        stop += 1
    return stop


@njit(cache=True)
def guessed_spread(nodes: Nodes) -> float:
    """Return the spread within families that the step costs suggest, or 0 if they do not differ.

    A cost to go is a minimum over steps, and minima vary about as much as the cheapest of a
    family's steps differs from the next.
    """
    total, count, first = 0.0, 0, 0
    while first < len(nodes):
        stop, least, second, third = family_end(nodes, first), math.inf, math.inf, math.inf
        for row in range(first, stop):
            third = min(third, max(second, nodes[row].arrival))
            second = min(second, max(least, nodes[row].arrival))
            least = min(least, nodes[row].arrival)
        if second < math.inf:
            # The third cheapest is steadier, and about half as far again.
            total += (third - least) / 1.5 if third < math.inf else second - least
            count += 1
        first = stop
    return LEAD * total / max(count, 1)


@njit(cache=True, error_model="numpy")
def note(family: Nodes, level: Record, fit: Record) -> None:
    """Update a depth's mean with a family's estimates."""
    centre, precision = _centre(family, fit)
    if precision:
        weight = 1 / (1 / precision + fit.between2)
        level.precision += weight
        level.mean += weight / level.precision * (centre - level.mean)


@njit(cache=True, error_model="numpy")
def score(family: Nodes, level: Record, fit: Record) -> None:
    """Write the belief about each sibling, once its depth has taken note of the family.

    An estimate that would move too far is not of its siblings' kind, and keeps its own noise.
    """
    centre, precision = _centre(family, fit)
    if precision:
        centre, unsure = toward(
            centre, 1 / precision, level.mean, 1 / level.precision, fit.between2
        )
    for row in range(len(family)):
        node = family[row]
        noise = 0.0 if node.status == GOAL else math.sqrt(node.variance)
        node.mean, node.sd, node.loading = node.estimate, noise, 0.0
        if precision and informs(node.status, node.estimate, fit.ceiling):
            above = centre - fit.totals * node.arrival
            mean, variance = toward(node.estimate, node.variance, above, unsure, fit.within2)
            if abs(mean - node.estimate) > MOST_MOVE * noise:
                node.mean += math.copysign(MOST_MOVE * noise, mean - node.estimate)
            elif math.isfinite(mean + variance + fit.doubt2):  # A fit can overflow.
                factor = node.variance / (node.variance + fit.within2)
                node.mean, node.sd = mean, math.sqrt(variance + factor * fit.doubt2)
                node.loading = factor / (1 + precision * fit.between2)


@njit(cache=True, error_model="numpy")
def _centre(family: Nodes, fit: Record) -> tuple[float, float]:
    """Return the weighted mean of a family's estimates and its precision, which is 0 for none."""
    precision = total = 0.0
    for row in range(len(family) if fit.within2 else 0):
        node = family[row]
        if informs(node.status, node.estimate, fit.ceiling):
            weight = 1 / (node.variance + fit.within2)
            precision += weight
            total += weight * (node.estimate + fit.totals * node.arrival)
    return total / precision, precision


@njit(cache=True)
def note_all(nodes: Nodes, levels: np.ndarray, fit: Record) -> None:
    """Work out each depth's mean afresh."""
    for row in range(len(nodes)):
        level = levels[nodes[row].depth]
        level.mean = level.precision = 0.0
    first = 0
    while first < len(nodes):
        stop = family_end(nodes, first)
        note(nodes[first:stop], levels[nodes[first].depth], fit)
        first = stop


@njit(cache=True)
def score_all(nodes: Nodes, levels: np.ndarray, fit: Record) -> None:
    """Write the belief about every node."""
    first = 0
    while first < len(nodes):
        stop = family_end(nodes, first)
        score(nodes[first:stop], levels[nodes[first].depth], fit)
        first = stop
