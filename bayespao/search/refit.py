"""Fitting the pooled model again, in the middle of a search."""

import numpy as np
from numba import njit

from bayespao.inference.heuristic_fit import are_alike_in_total, fitted_spreads, prior_scales
from bayespao.inference.heuristic_spread import Floats, Groups, Integers, typical_variance
from bayespao.search.backup import MOST_NODES, back_up
from bayespao.search.nodes import Nodes
from bayespao.search.pooled import ceiling, guessed_spread, informs, note_all, score_all

SAMPLE = 1000
"""The spreads are fitted to at most this many of the latest estimates."""

GUESS_WEIGHT = 4.0
"""The spread that the step costs suggest counts as this many exact deviations."""


@njit(cache=True)
def refit(nodes: Nodes, levels: np.ndarray, fits: np.ndarray, is_whole: bool) -> None:
    """Renew the fit, the depths' means and every belief. `is_whole` if `nodes` has all the rows.

    Noise that swamps the spread leaves it to chance, so the step costs steady it. Costs to go that
    the search has revealed may then widen it. They never narrow it: they are those next to goals,
    which vary least.
    """
    fit, most = fits[0], ceiling(nodes)
    siblings, depth, path_cost = _sample(nodes, most)
    if not typical_variance(siblings):
        return
    fit.ceiling, fit.totals = most, are_alike_in_total(siblings, path_cost)
    siblings = Groups(siblings.value + fit.totals * path_cost, siblings.variance, siblings.starts)
    guess = guessed_spread(nodes[-SAMPLE:])
    scales = prior_scales(siblings, guess)
    seen = GUESS_WEIGHT if scales[0] == guess else 0.0
    seen2 = seen * guess**2
    for _ in range(2):
        spreads = fitted_spreads(siblings, depth, scales, seen2, seen)
        fit.within2, fit.between2, fit.doubt2 = spreads
        note_all(nodes, levels, fit)
        if not is_whole:
            break
        score_all(nodes[:MOST_NODES], levels, fit)
        chi2, freedom = back_up(nodes, levels, fit)
        if chi2 <= freedom:
            break
        seen2, seen = seen2 + chi2 * fit.within2, seen + freedom
    score_all(nodes, levels, fit)


@njit(cache=True)
def _sample(nodes: Nodes, most: float) -> tuple[Groups, Integers, Floats]:
    """Return the latest estimates by family, each family's depth, and each node's path cost."""
    size = min(len(nodes), SAMPLE)
    value, variance, path_cost = np.empty(size), np.empty(size), np.empty(size)
    starts, depth = np.empty(size, np.int64), np.empty(size, np.int64)
    count, families, latest = 0, 0, -2
    for row in range(len(nodes) - 1, -1, -1):
        node = nodes[row]
        if informs(node.status, node.estimate, most):
            if node.family != latest:
                starts[families], depth[families], latest = count, node.depth, node.family
                families += 1
            value[count], variance[count] = node.estimate, node.variance
            path_cost[count] = node.arrival
            count += 1
            if count == size:
                break
    siblings = Groups(value[:count], variance[:count], starts[:families])
    return siblings, depth[:families], path_cost[:count]
