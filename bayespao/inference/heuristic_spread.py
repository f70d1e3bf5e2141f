r"""How far true values spread around the means of their groups, given noisy readings of them.

The model is :math:`y_i \sim N(m_g, \sigma_i^2 + \tau^2)` with a flat prior on each group's mean.
It serves siblings within families, and families within a depth. What a running search needs of it
is compiled, and so is written as free functions.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer]


class Groups(NamedTuple):
    """Readings with known noise variances, in contiguous groups that begin at `starts`."""

    value: Floats
    variance: Floats
    starts: Integers

    @property
    def sizes(self) -> Integers:
        """The number of readings in each group."""
        return np.diff(self.starts, append=len(self.value))

    @property
    def group(self) -> Integers:
        """The group of each reading."""
        return self.each(np.arange(len(self.starts)))

    @property
    def deviation(self) -> Floats:
        """Each reading less the plain mean of its group."""
        return self.value - self.each(self.sum(self.value) / self.sizes)

    def sum(self, by_reading: Floats) -> Floats:
        """Add up the last axis within each group."""
        return np.add.reduceat(by_reading, self.starts, axis=-1)

    def each(self, by_group: np.ndarray) -> np.ndarray:
        """Repeat the last axis for each reading of its group."""
        return by_group.repeat(self.sizes, axis=-1)

    def means(self, spread2: float | Floats) -> tuple[Floats, Floats]:
        """Return the precision-weighted mean of each group, and its variance."""
        weight = 1 / (self.variance + spread2)
        variance = 1 / self.sum(weight)
        return self.sum(weight * self.value) * variance, variance


@register_jitable
def freedom(groups: Groups) -> int:
    """Return the degrees of freedom left once each group has its mean."""
    return len(groups.value) - len(groups.starts)


@register_jitable
def rows_of(groups: Groups, group: int) -> range:
    """Return the positions of a group's readings."""
    starts = groups.starts
    return range(starts[group], starts[group + 1] if group + 1 < len(starts) else len(groups.value))


@njit(cache=True)
def squares(groups: Groups) -> float:
    """Return the sum of the squared deviations from the groups' plain means."""
    result = 0.0
    for group in range(len(groups.starts)):
        count = mean = 0.0
        for row in rows_of(groups, group):
            count += 1
            mean += groups.value[row]
        for row in rows_of(groups, group):
            result += (groups.value[row] - mean / count) ** 2
    return result


@register_jitable
def reach(groups: Groups, scale: float) -> float:
    """Return the larger of `scale` and the observed spread."""
    return max(scale, math.sqrt(squares(groups) / max(freedom(groups), 1)))


@njit(cache=True)
def typical_variance(groups: Groups) -> float:
    """Return the middle noise variance of the readings that have noise; 0 if none has."""
    variance = groups.variance
    if _all_equal(variance):
        return variance[0] if len(variance) else 0.0
    exact = 0
    for own in variance:
        exact += own == 0
    return variance[np.argsort(variance)[(len(variance) + exact) // 2]]


@njit(cache=True)
def _all_equal(values: Floats) -> bool:
    differ = False
    for value in values:
        differ |= value != values[0]
    return not differ


@njit(cache=True, error_model="numpy")
def log_likelihood(groups: Groups, spread2: Floats, restricted: bool) -> Floats:
    """Return the log likelihood, up to a constant, of each squared spread.

    The group means are integrated out if `restricted`, and maximised over otherwise.
    """
    value, variance, points = groups.value, groups.variance, len(spread2)
    result = np.zeros(points)
    if len(value) and _all_equal(variance):
        count, scatter = freedom(groups) if restricted else len(value), squares(groups)
        for at in range(points):
            total = variance[0] + spread2[at]
            result[at] = -0.5 * (count * math.log(total) + scatter / total)
        return result

    # Each reading is predicted from the earlier ones of its group. Logs are dear, so one is taken
    # of a product of densities' scales only when that nears the end of a float's range.
    mean, unsure, product = np.zeros(points), np.zeros(points), np.ones(points)
    for group in range(len(groups.starts)):
        for row in rows_of(groups, group):
            is_first, is_extreme = row == groups.starts[group], False
            for at in range(points):
                total = variance[row] + spread2[at]
                if is_first:
                    mean[at], unsure[at] = value[row], total
                    product[at] *= 1.0 if restricted else total
                else:
                    miss, weight = value[row] - mean[at], 1 / (total + unsure[at])
                    result[at] -= 0.5 * miss * miss * weight
                    product[at] *= total + unsure[at] if restricted else total
                    mean[at] += unsure[at] * weight * miss
                    unsure[at] *= weight * total
                is_extreme |= (product[at] < 1e-60) | (product[at] > 1e60)
            if is_extreme or row + 1 == len(value):
                for at in range(points):
                    result[at] -= 0.5 * math.log(product[at])
                    product[at] = 1.0
    return result


def run_starts(labels: np.ndarray) -> Integers:
    """Return the positions at which runs of equal labels begin."""
    return np.flatnonzero(np.concatenate(([len(labels) > 0], labels[1:] != labels[:-1])))


@dataclass(frozen=True)
class Grid:
    """Spreads `reach * tan(angle)` at the middles of equal cells of angle.

    The tangent maps a half-Cauchy prior, tail and all, to a nearly flat one on a finite range.
    """

    reach: float
    points: int
    low: float = 0.0
    high: float = math.pi / 2

    @classmethod
    def of(cls, groups: Groups, scale: float, points: int) -> "Grid":
        """Return a grid that resolves both a narrow prior and the observed spread."""
        return cls(_middle(groups, scale), points)

    @property
    def cell(self) -> float:
        """The width of a cell, as an angle."""
        return (self.high - self.low) / self.points

    def at(self, position: Floats | float) -> Floats:
        """Return the spread at a position counted in cells."""
        return self.reach * np.tan(self.low + self.cell * position)

    @cached_property
    def spread2(self) -> Floats:
        """The squared spread at the middle of each cell."""
        return self.at(np.arange(0.5, self.points)) ** 2

    def log_prior(self, scale: float) -> Floats:
        """Return the log mass of each cell, up to a constant, under a half-Cauchy prior."""
        return np.log(_prior_mass(self.spread2, self.reach, scale))

    def zoom(self, mass: Floats) -> "Grid":
        """Return a grid of as many points over just the cells that hold the mass."""
        held = np.flatnonzero(mass > 1e-9 * mass.max())
        first, last = max(held[0] - 1, 0), min(held[-1] + 2, self.points)
        return Grid(
            self.reach, self.points, self.low + first * self.cell, self.low + last * self.cell
        )


@register_jitable
def _middle(groups: Groups, scale: float) -> float:
    return math.sqrt(scale * reach(groups, scale))


@register_jitable
def _prior_mass[T: (float, Floats)](spread2: T, middle: float, scale: float) -> T:
    return (middle**2 + spread2) / (scale**2 + spread2)


def normalised(log_mass: Floats) -> Floats:
    """Return probabilities in proportion to `exp(log_mass)`."""
    mass = np.exp(log_mass - log_mass.max())
    return mass / mass.sum()


def resolved_posterior(groups: Groups, scale: float, points: int) -> tuple[Grid, Floats]:
    """Return a grid so fine that no cell holds a tenth of the posterior, and each cell's mass."""

    def mass_of(grid: Grid) -> Floats:
        return normalised(log_likelihood(groups, grid.spread2, True) + grid.log_prior(scale))

    grid = Grid.of(groups, scale, points)
    mass = mass_of(grid)
    for _ in range(8):
        if mass.max() > 0.1:
            grid = grid.zoom(mass)
            mass = mass_of(grid)
    return grid, mass


def draw_spread2(groups: Groups, scale: float, size: int, rng: np.random.Generator) -> Floats:
    """Return posterior draws of the squared spread."""
    grid, mass = resolved_posterior(groups, scale, 48)
    return rng.choice(grid.spread2, size, p=mass)


_UNIT_SPREAD2 = Grid(1.0, 48).spread2


@njit(cache=True, error_model="numpy")
def fitted_spread2(groups: Groups, scale: float, seen2: float, seen: float) -> tuple[float, float]:
    """Return the posterior median of the squared spread, and the variance that its doubt adds.

    Besides the groups, `seen` exact deviations may be known, whose squares add up to `seen2`.

    The median sets the shrinkage. The mean would follow the prior's tail when noise swamps the
    spread, and let that noise into the ranking. The tail widens the intervals instead.
    """
    middle, noise2 = _middle(groups, scale), typical_variance(groups)
    spread2 = middle**2 * _UNIT_SPREAD2
    mass = log_likelihood(groups, spread2, True)
    for at in range(len(mass)):
        mass[at] -= 0.5 * (seen * math.log(spread2[at]) + seen2 / spread2[at])
    peak, total, share = mass.max(), 0.0, 0.0
    for at in range(len(mass)):
        mass[at] = math.exp(mass[at] - peak) * _prior_mass(spread2[at], middle, scale)
        total += mass[at]
        share += mass[at] * spread2[at] / (noise2 + spread2[at])
    at, left = 0, total / 2
    while left > mass[at]:
        at, left = at + 1, left - mass[at]
    median = (middle * math.tan((at + left / mass[at]) / len(mass) * math.pi / 2)) ** 2
    return median, noise2 * max(share / total - median / (noise2 + median), 0.0)
