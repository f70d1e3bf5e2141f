"""What expanded nodes reveal about the mean cost to go at their depth.

A few dozen noisy estimates leave a depth's mean unsure, and that error is shared by every node
there: the search would visit all of them, or none. But a node's cost to go is the least of its
children's, plus the step. So each expansion gives a second reading, which is exact above goals.
"""

import math

import numpy as np
from numba import njit

from bayespao.inference.heuristic_spread import Integers
from bayespao.search.nodes import EXPANDED, Nodes, Record
from bayespao.search.pooled import family_end

MOST_NODES = 4096
"""Only the families discovered first are read; they are the shallow ones, where it matters."""


@njit(cache=True, error_model="numpy")
def back_up(nodes: Nodes, levels: np.ndarray, fit: Record) -> tuple[float, float]:
    """Correct each depth's mean by a Kalman update, from the deepest up.

    The nodes' beliefs must be those of the uncorrected means. Returns the chi-square by which the
    costs to go that are now exact scatter about those beliefs, and its degrees of freedom.
    """
    firsts, at = _whole_families(nodes), 0
    chi2 = freedom = moved = prior = 0.0
    while at < len(firsts):
        depth, stop = nodes[firsts[at]].depth, at
        while stop < len(firsts) and nodes[firsts[stop]].depth == depth:
            stop += 1
        if not at or nodes[firsts[at - 1]].depth != depth + 1:
            moved, prior = 0.0, 1 / levels[depth].precision
        above = levels[depth - 1]
        mean, precision = above.mean, above.precision
        scatter = _correct(nodes, firsts[at:stop], levels, moved, prior, fit)
        chi2, freedom = chi2 + scatter[0], freedom + scatter[1]
        at, moved, prior = stop, above.mean - mean, 1 / precision
    return chi2, freedom


@njit(cache=True, error_model="numpy")
def _correct(
    nodes: Nodes, firsts: Integers, levels: np.ndarray, moved: float, prior: float, fit: Record
) -> tuple[float, float]:
    """Update the mean of the depth above these families; return its part of `back_up`'s result."""
    depth = nodes[firsts[0]].depth
    level = levels[depth - 1]
    count = miss = loading = variance = shared = exact = exact_miss = exact_miss2 = 0.0
    for first in firsts:
        parent = nodes[nodes[first].family]
        mean, unsure, common = _cheapest(nodes, first, moved, prior, fit)
        error = mean - parent.mean
        if error < math.inf:
            count, miss, loading = count + 1, miss + error, loading + parent.loading
            variance += _own_variance(parent, 1 / level.precision, fit)
            shared += common / math.sqrt(levels[depth].precision) if common else 0.0
            if not unsure:
                exact, exact_miss = exact + 1, exact_miss + error
                exact_miss2 += error * error
    if not variance:
        return 0.0, 0.0
    # The total miss reads this mean's error, blurred by that of the next depth.
    weight = loading**2 / (variance + shared**2)
    level.precision += weight
    level.mean += weight / level.precision * miss / loading
    return (exact_miss2 - exact_miss**2 / max(exact, 1)) * count / variance, max(exact - 1, 0.0)


@njit(cache=True)
def _whole_families(nodes: Nodes) -> Integers:
    """Return the first row of each family that holds all its parent's children, deepest first."""
    size, count = min(len(nodes), MOST_NODES), 0
    firsts, heights = np.empty(size, np.int64), np.empty(size)
    for row in range(1, size):
        parent = nodes[nodes[row].family]
        is_first = nodes[row].family != nodes[row - 1].family
        is_pooled = parent.status == EXPANDED and parent.loading > 0 and parent.depth > 0
        if is_first and is_pooled and family_end(nodes, row) <= size:
            firsts[count], heights[count] = row, -parent.depth
            count += 1
    return firsts[np.argsort(heights[:count])]


@njit(cache=True)
def _cheapest(
    nodes: Nodes, first: int, moved: float, prior: float, fit: Record
) -> tuple[float, float, float]:
    """Return the mean, own variance and loading of the least cost to go through a family.

    The mean of the family's depth had the variance `prior`, and has since `moved`.
    """
    mean, variance, loading = math.inf, 0.0, 0.0
    for row in range(first, family_end(nodes, first)):
        child = nodes[row]
        through = child.step + child.mean + child.loading * moved
        mean, variance, share = lesser(mean, variance, through, _own_variance(child, prior, fit))
        loading = share * loading + (1 - share) * child.loading
    return mean, variance, loading


@njit(cache=True)
def _own_variance(node: Record, prior: float, fit: Record) -> float:
    """Return a belief's variance, less what it shares with its depth and the spread's doubt."""
    shared = node.loading * (node.loading * prior + fit.doubt2) if node.loading else 0.0
    return max(node.sd**2 - shared, 1e-6 * node.sd**2)


@njit(cache=True, error_model="numpy")
def lesser(
    mean: float, variance: float, other: float, other_variance: float
) -> tuple[float, float, float]:
    """Return the mean and variance of the lesser of two Normals, and the chance it is the first.

    These are the moments of Clark (1961), "The greatest of a finite set of random variables".
    """
    spread, lead = math.sqrt(variance + other_variance), other - mean
    if not lead < 4 * spread:
        return mean, variance, 1.0
    if lead <= -4 * spread:
        return other, other_variance, 0.0
    share = 0.5 * math.erfc(-lead / spread / math.sqrt(2))
    density = spread * math.exp(-0.5 * (lead / spread) ** 2) / math.sqrt(2 * math.pi)
    shift = (1 - share) * lead - density
    square = share * variance + (1 - share) * (other_variance + lead**2) - lead * density
    return mean + shift, max(square - shift**2, 0.0), share
