r"""How far true values spread around the means of their groups, given noisy readings of them.

The model is :math:`y_i \sim N(m_g, \sigma_i^2 + \tau^2)` with a flat prior on each group's mean.
It serves siblings within families, and families within a depth.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer]

BLOCK = 2**20
"""Most cells of a grid-by-reading table that are held at once."""


@dataclass(frozen=True)
class Groups:
    """Readings with known noise variances, in contiguous groups that begin at `starts`."""

    value: Floats
    variance: Floats
    starts: Integers

    @cached_property
    def sizes(self) -> Integers:
        """The number of readings in each group."""
        return np.concatenate((self.starts, [len(self.value)]))[1:] - self.starts

    @cached_property
    def group(self) -> Integers:
        """The group of each reading."""
        return self.each(np.arange(len(self.starts)))

    @cached_property
    def deviation(self) -> Floats:
        """Each reading less the plain mean of its group."""
        return self.value - self.each(self.sum(self.value) / self.sizes)

    @cached_property
    def typical_variance(self) -> float:
        """The middle noise variance of the readings that have noise; 0 if none has."""
        noisy = self.variance[self.variance > 0]
        return float(np.partition(noisy, len(noisy) // 2)[len(noisy) // 2]) if len(noisy) else 0.0

    @property
    def freedom(self) -> int:
        """The degrees of freedom left once each group has its mean."""
        return len(self.value) - len(self.starts)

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

    def log_likelihood(self, spread2: Floats, *, restricted: bool = True) -> Floats:
        """Return the log likelihood, up to a constant, of each squared spread.

        The group means are integrated out if `restricted`, and maximised over otherwise.
        """
        if self.variance.min() == self.variance.max():
            total = self.variance[0] + spread2
            count = self.freedom if restricted else len(self.value)
            return -0.5 * (count * np.log(total) + self.deviation @ self.deviation / total)
        parts = []
        for block in blocks(len(spread2), len(self.value)):
            weight = 1 / (self.variance + spread2[block, None])
            precision, pull = self.sum(weight), self.sum(weight * self.deviation)
            squares = weight @ self.deviation**2 - (pull * pull / precision).sum(axis=1)
            lost = np.log(precision).sum(axis=1) if restricted else 0
            parts.append(0.5 * (np.log(weight).sum(axis=1) - lost - squares))
        return np.concatenate(parts)

    def reach(self, scale: float) -> float:
        """Return the larger of `scale` and the observed spread."""
        return max(scale, math.sqrt(self.deviation @ self.deviation / max(self.freedom, 1)))

    def grid(self, scale: float, points: int) -> "Grid":
        """Return a grid that resolves both a narrow prior and the observed spread."""
        return Grid(math.sqrt(scale * self.reach(scale)), points)


def blocks(rows: int, width: int) -> list[slice]:
    """Cut the rows of a table into slices of about `BLOCK` cells."""
    step = max(1, BLOCK // max(width, 1))
    return [slice(row, row + step) for row in range(0, rows, step)]


def run_starts(labels: np.ndarray) -> Integers:
    """Return the positions at which runs of equal labels begin."""
    return np.concatenate(([len(labels) > 0], labels[1:] != labels[:-1])).nonzero()[0]


@dataclass(frozen=True)
class Grid:
    """Spreads `reach * tan(angle)` at the middles of equal cells of angle.

    The tangent maps a half-Cauchy prior, tail and all, to a nearly flat one on a finite range.
    """

    reach: float
    points: int
    low: float = 0.0
    high: float = math.pi / 2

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
        return np.log((self.reach**2 + self.spread2) / (scale**2 + self.spread2))

    def zoom(self, mass: Floats) -> "Grid":
        """Return a grid of as many points over just the cells that hold the mass."""
        held = np.flatnonzero(mass > 1e-9 * mass.max())
        first, last = max(held[0] - 1, 0), min(held[-1] + 2, self.points)
        return Grid(
            self.reach, self.points, self.low + first * self.cell, self.low + last * self.cell
        )


def normalised(log_mass: Floats) -> Floats:
    """Return probabilities in proportion to `exp(log_mass)`."""
    mass = np.exp(log_mass - log_mass.max())
    return mass / mass.sum()


def spread_posterior(groups: Groups, grid: Grid, scale: float) -> Floats:
    """Return the posterior mass of each cell, under a half-Cauchy prior of the given scale."""
    return normalised(groups.log_likelihood(grid.spread2) + grid.log_prior(scale))


def resolved_posterior(groups: Groups, scale: float, points: int) -> tuple[Grid, Floats]:
    """Return a grid so fine that no cell holds a tenth of the posterior, and each cell's mass."""
    grid = groups.grid(scale, points)
    mass = spread_posterior(groups, grid, scale)
    for _ in range(8):
        if mass.max() > 0.1:
            grid = grid.zoom(mass)
            mass = spread_posterior(groups, grid, scale)
    return grid, mass


def draw_spread2(groups: Groups, scale: float, size: int, rng: np.random.Generator) -> Floats:
    """Return posterior draws of the squared spread."""
    grid, mass = resolved_posterior(groups, scale, 48)
    return rng.choice(grid.spread2, size, p=mass)


def fitted_spread2(groups: Groups, scale: float) -> tuple[float, float]:
    """Return the posterior median of the squared spread, and the variance that its doubt adds.

    The median sets the shrinkage. The mean would follow the prior's tail when noise swamps the
    spread, and let that noise into the ranking. The tail widens the intervals instead.
    """
    grid = groups.grid(scale, 48)
    mass = spread_posterior(groups, grid, scale)
    median = float(grid.at(np.interp(0.5, mass.cumsum(), np.arange(1, grid.points + 1)))) ** 2
    noise2 = groups.typical_variance
    mean_share = mass @ (grid.spread2 / (noise2 + grid.spread2))
    return median, noise2 * max(float(mean_share) - median / (noise2 + median), 0.0)
