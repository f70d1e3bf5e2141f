"""Intervals for the success probabilities that all hold, at every look at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.logs.counts import FAIL, PASS, Counts

type Floats = NDArray[np.float64]
type Tallies = NDArray[np.int64]


class Box(NamedTuple):
    """The least and the greatest pass rate of each experiment that the data leave open."""

    low: Floats
    high: Floats


class Trials(NamedTuple):
    """How often each experiment passed, failed, and ran without giving an outcome."""

    passed: Tallies
    failed: Tallies
    lost: Tallies

    @classmethod
    def of(cls, counts: Counts) -> Self:
        """Return the trials of a log, in which no outcome was lost."""
        return cls(counts.passes, counts.trials - counts.passes, 0 * counts.trials)

    def add(self, row: NDArray[np.int8], lost: Sequence[int]) -> None:
        """Count one more item, in place."""
        self.passed[row == PASS] += 1
        self.failed[row == FAIL] += 1
        self.lost[list(lost)] += 1

    def estimate(self, known: Floats) -> Floats:
        """Return the posterior mean rates under Jeffreys' prior. `known` is NaN where unknown."""
        return np.where(
            np.isnan(known), (self.passed + 0.5) / (self.passed + self.failed + 1), known
        )

    def box(self, known: Floats, delta: float) -> Box:
        """Return intervals that ever exclude a true rate with probability at most δ in all.

        Each holds the rates under which the outcomes are at least δ/n times as likely as under
        Jeffreys' prior (Robbins 1970), whichever way the lost ones went.

        Examples
        --------
        >>> Trials(*np.array([[30], [70], [0]])).box(np.array([np.nan]), 0.05)
        Box(low=array([0.165651...]), high=array([0.462839...]))
        """
        unknown = np.isnan(known)
        needed = math.log(max(unknown.sum(), 1) / delta)
        low = _least_rates(self.passed, self.failed + self.lost, needed)
        high = 1 - _least_rates(self.failed, self.passed + self.lost, needed)
        return Box(np.where(unknown, low, known), np.where(unknown, high, known))


@njit(cache=True)
def _least_rates(passes: Tallies, failures: Tallies, needed: float) -> Floats:
    least = np.zeros(len(passes))
    for e in np.flatnonzero(passes):
        s, f = passes[e], failures[e]
        mixed = math.lgamma(s + 0.5) + math.lgamma(f + 0.5) - math.lgamma(s + f + 1)
        floor, inside = mixed - math.log(math.pi) - needed, s / (s + f)
        for _ in range(44):
            middle = (least[e] + inside) / 2
            if s * math.log(middle) + f * math.log1p(-middle) < floor:
                least[e] = middle
            else:
                inside = middle
    return least
