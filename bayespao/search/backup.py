"""What expanded nodes reveal about the mean cost to go at their depth.

A few dozen noisy estimates leave a depth's mean unsure, and that error is shared by every node
there: the search would visit all of them, or none. But a node's cost to go is the least of its
children's, plus the step. So each expansion gives a second reading, which is exact above goals.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bayespao.inference.heuristic_families import Pooled
from bayespao.inference.heuristic_spread import Floats, Integers, run_starts
from bayespao.search.nodes import EXPANDED, Readings

MOST_CHILDREN, MOST_DEPTHS = 4096, 50
"""Only the families discovered first are read; they are the shallow ones, where it matters."""


def backed_up(fit: Pooled, readings: Readings, steps: Sequence[float]) -> Pooled:
    """Return the posterior with each depth's mean corrected by a Kalman update."""
    child = _children(fit, readings)
    if not len(child):
        return fit
    mean, sd = readings.beliefs(fit)
    level, loading = np.zeros(len(mean), int), np.zeros(len(mean))
    level[fit.families.node], loading[fit.families.node] = fit.families.node_level, fit.loading
    own = np.maximum(sd**2 - loading**2 * fit.level_variance[level], 0)

    family = readings.family[child]
    starts = run_starts(family)
    parent = family[starts]
    through = np.array(steps[:MOST_CHILDREN], float)[child] + mean[child]
    surprise = _expected_least(through, np.sqrt(own[child]), starts) - mean[parent]
    run = starts.searchsorted(np.arange(len(child)), "right")
    likeliest = child[np.lexsort((through, run))[starts]]

    columns = surprise, loading[parent], loading[likeliest], own[parent]
    moved, left = _update(fit.level_variance, level[parent], columns)
    at = fit.families.node_level
    return replace(
        fit,
        mean=fit.mean + fit.loading * moved[at],
        variance=np.maximum(fit.variance - fit.loading**2 * (fit.level_variance - left)[at], 0),
        level_mean=fit.level_mean + moved,
        level_variance=left,
    )


def _children(fit: Pooled, readings: Readings) -> Integers:
    """Return the live children of the fitted nodes, past the start, whose families are whole."""
    family = readings.family[:MOST_CHILDREN]
    whole = np.zeros(len(readings.status), bool)
    whole[fit.families.node] = readings.status[fit.families.node] == EXPANDED
    whole[family[-1]] &= len(family) == len(whole)
    child = (whole[family] & (family > 0)).nonzero()[0]
    return child[np.isfinite(readings.estimate[child])]


def _update(variance: Floats, level: Integers, columns: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return how far each depth's mean moves, and the variance that it has left.

    A depth's mean surprise is a noisy reading of its own mean's error, less that of the next
    depth. `columns` hold each parent's surprise, its loadings on those two, and its own variance.
    """
    count, prior = np.bincount(level), variance[: MOST_DEPTHS + 1]
    read = count[:MOST_DEPTHS].nonzero()[0]
    miss, here, below, scatter = (np.bincount(level, x)[read] / count[read] for x in columns)
    design = here[:, None] * np.eye(len(prior))[read]
    design -= below[:, None] * np.eye(len(prior), k=1)[read]
    # The model is not exact, so readings never outweigh a mean that the estimates pin down well.
    misfit = scatter / (scatter + prior[read])
    noise2 = scatter * (1 / count[read] + misfit) + 1e-9 * prior[read]
    gain = np.linalg.solve(design * prior @ design.T + np.diag(noise2), design * prior).T
    moved, left = np.zeros(len(variance)), variance.copy()
    moved[: len(prior)] = gain @ miss
    left[: len(prior)] *= np.maximum(1 - (gain * design.T).sum(axis=1), 0)
    return moved, left


def _expected_least(mean: Floats, sd: Floats, starts: Integers) -> Floats:
    """Return the expected minimum of each run of independent Normal values."""
    draws = mean + sd * _standard_draws()[:, : len(mean)]
    return np.minimum.reduceat(draws, starts, axis=1).mean(axis=0)


@cache
def _standard_draws() -> Floats:
    """Return fixed draws in opposite pairs, so that a search is the same on every run."""
    half = np.random.default_rng(0).standard_normal((8, MOST_CHILDREN))
    return np.vstack([half, -half])
