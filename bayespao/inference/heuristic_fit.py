"""Fitting the spreads within and between families, in compiled code that a search calls often."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from bayespao.inference.heuristic_spread import (
    Floats,
    Groups,
    Integers,
    fitted_spread2,
    freedom,
    reach,
    rows_of,
    squares,
    typical_variance,
)

LEAST_SCALE, MOST_DOUBT = 1 / 40, 1.6
"""Chosen by simulation: the floor of the prior's scale, over the noise; and the most that doubt of
the spread adds to a variance, over the squared spread."""

DECISIVE = 5.0
"""The gain in log likelihood at which total costs are pooled in place of costs to go."""


class Spreads(NamedTuple):
    """The squared spreads within and between families, and the variance that their doubt adds."""

    within2: float
    between2: float
    doubt2: float


@register_jitable
def toward[T: (float, Floats)](
    value: T, variance: T, centre: T, centre_variance: T | float, spread2: float | T
) -> tuple[T, T]:
    r"""Return the posterior mean and variance of a true value, given its uncertain centre.

    These are equations 7 to 9 of the report, plus :math:`B^2` times the centre's variance.
    """
    factor = variance / (variance + spread2)
    return value + factor * (centre - value), factor * (spread2 + factor * centre_variance)


@njit(cache=True)
def are_alike_in_total(siblings: Groups, path_cost: Floats) -> bool:
    """Return whether siblings are decisively more alike in total cost than in cost to go."""
    own = squares(siblings)
    total = squares(Groups(siblings.value + path_cost, siblings.variance, siblings.starts))
    floor = freedom(siblings) * typical_variance(siblings)
    return freedom(siblings) * (own - total) / 2 > DECISIVE * max(own, floor)


@njit(cache=True)
def prior_scales(siblings: Groups, guess: float) -> tuple[float, float]:
    """Return the scales of the half-Cauchy priors on the spreads within and between families.

    `guess` is the spread that the step costs suggest. If it is 0, the noise sets the scale.
    """
    noise = math.sqrt(typical_variance(siblings)) or reach(siblings, 0.0) or 1.0
    within = min(max(guess or noise, noise * LEAST_SCALE), noise)
    return within, within * math.sqrt(max(len(siblings.starts), 1) / max(len(siblings.value), 1))


@njit(cache=True, error_model="numpy")
def by_depth(siblings: Groups, depth: Integers, within2: float) -> Groups:
    """Return the families' means as noisy readings, grouped by depth.

    `depth` has an entry for each family. Families that come in order of depth keep their order.
    """
    count, levels = len(depth), 0
    order = np.argsort(depth + np.arange(count) / count)
    mean, variance, starts = np.empty(count), np.empty(count), np.empty(count, np.int64)
    for at, family in enumerate(order):
        precision = total = 0.0
        for row in rows_of(siblings, family):
            weight = 1 / (siblings.variance[row] + within2)
            precision, total = precision + weight, total + weight * siblings.value[row]
        mean[at], variance[at] = total / precision, 1 / precision
        if not at or depth[family] != depth[order[at - 1]]:
            starts[levels] = at
            levels += 1
    return Groups(mean, variance, starts[:levels])


@njit(cache=True)
def fitted_spreads(
    siblings: Groups, depth: Integers, scales: tuple[float, float], seen2: float, seen: float
) -> Spreads:
    """Return the posterior medians of the two spreads; see `fitted_spread2` for the rest."""
    within2, doubt2 = fitted_spread2(siblings, scales[0], seen2, seen)
    between2, _ = fitted_spread2(by_depth(siblings, depth, within2), scales[1], 0.0, 0.0)
    return Spreads(within2, between2, min(doubt2, MOST_DOUBT * within2))
