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

MOST_CHILDREN = 4096
"""Only the families discovered first are read; they are the shallow ones, where it matters."""

MISFIT = 0.1
"""The share of a reading's variance that does not average out, as the model is not exact."""


def backed_up(fit: Pooled, readings: Readings, steps: Sequence[float]) -> Pooled:
    """Return the posterior with each depth's mean corrected, from the deepest to the start."""
    family = readings.family[:MOST_CHILDREN]
    usable = np.zeros(len(readings.status), bool)
    usable[fit.families.node] = readings.status[fit.families.node] == EXPANDED
    usable[family[-1]] &= len(family) == len(usable)
    child = (usable[family] & (family > 0)).nonzero()[0]
    child = child[np.isfinite(readings.estimate[child])]
    if not len(child):
        return fit

    mean, sd = readings.beliefs(fit)
    level, loading = np.zeros(len(mean), int), np.zeros(len(mean))
    level[fit.families.node], loading[fit.families.node] = fit.families.node_level, fit.loading
    own = np.maximum(sd**2 - loading**2 * fit.level_variance[level], 0)
    starts = run_starts(family[child])
    parent = family[child[starts]]
    through = np.array(steps[:MOST_CHILDREN], float)[child] + mean[child]
    surprise = _expected_least(through, np.sqrt(own[child]), starts) - mean[parent]
    likeliest = child[
        np.lexsort((through, starts.searchsorted(np.arange(len(child)), "right")))[starts]
    ]

    count = np.bincount(level[parent])
    columns = surprise, loading[parent], loading[likeliest], own[parent]
    averages = np.array([np.bincount(level[parent], x) for x in columns]) / np.maximum(count, 1)
    shift, unsure = [0.0] * (len(fit.level_mean) + 1), [*fit.level_variance.tolist(), 0.0]
    for at in reversed(count.nonzero()[0].tolist()):
        miss, here, below, scatter = averages[:, at].tolist()
        noise2 = scatter * (1 / count[at] + MISFIT) + below**2 * unsure[at + 1]
        if total := here**2 * unsure[at] + noise2:
            shift[at] = here * unsure[at] / total * (miss + below * shift[at + 1])
            unsure[at] *= noise2 / total
    moved, left = np.array(shift[:-1]), np.array(unsure[:-1])
    at = fit.families.node_level
    return replace(
        fit,
        mean=fit.mean + fit.loading * moved[at],
        variance=np.maximum(fit.variance - fit.loading**2 * (fit.level_variance - left)[at], 0),
        level_mean=fit.level_mean + moved,
        level_variance=left,
    )


def _expected_least(mean: Floats, sd: Floats, starts: Integers) -> Floats:
    """Return the expected minimum of each run of independent Normal values."""
    draws = mean + sd * _standard_draws()[:, : len(mean)]
    return np.minimum.reduceat(draws, starts, axis=1).mean(axis=0)


@cache
def _standard_draws() -> Floats:
    """Return fixed draws in opposite pairs, so that a search is the same on every run."""
    half = np.random.default_rng(0).standard_normal((8, MOST_CHILDREN))
    return np.vstack([half, -half])
