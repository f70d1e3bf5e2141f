"""Latent classes, within which experiments are independent, fitted by EM on pattern counts.

Whether a cell ran depends only on outcomes that were seen, so missing cells are summed out of the
likelihood and need no model of their own.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.priors import PriorsLike
from bayespao.inference.sample import Floats, Sample, make_sample
from bayespao.logs.counts import NOT_RUN, Counts
from bayespao.strategy.mixture import Mixture

EDGE = 1e-15  # rates stay this far inside (0, 1), so that their logarithms are finite
TOLERANCE = 0.03  # EM stops once a step gains fewer nats, and fewer than the step before
GROWTH = 1.5  # of the length of EM's steps


class Classes(NamedTuple):
    """The share of each class, and each experiment's pass rate in it."""

    weights: Floats
    rates: Floats


def fit_classes(
    counts: Counts,
    k: int,
    *,
    start: Mixture | None = None,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    weights: Floats | None = None,
    iterations: int = 100,
    random_seed: int | np.random.Generator | None = None,
) -> Mixture:
    """Fit `k` latent classes with one run of EM, from `start` or from random rows.

    Each step takes posterior means given the expected counts, so no rate is 0, 1 or NaN, and
    one class is the exact Beta posterior mean.
    """
    k = whole_number("k", k, low=1)
    sample = make_sample(counts, priors, known, weights)
    if start is None:
        first = random_start(sample, k, np.random.default_rng(random_seed))
    elif len(start.weights) == k:
        first = Classes(start.weights, start.rates)
    else:
        raise BayesPAOError(f"start has {len(start.weights)} classes; give one with k={k}.")
    fit = run_em(sample, sample.weights, first, iterations)
    return Mixture(counts.experiments, fit.weights, sample.with_known(fit.rates))


def random_start(sample: Sample, k: int, rng: np.random.Generator) -> Classes:
    """Return `k` classes, each between the overall rates and a pattern drawn from the sample."""
    a, b = sample.beta_posterior()
    rates = np.tile(a / (a + b), (k, 1))
    if k > 1:
        arrival = rng.exponential(size=len(sample.weights)) / (sample.weights + EDGE)
        seeds = sample.patterns[np.argsort(arrival)[:k]]
        pulled = rates[: len(seeds)]
        pulled += 0.6 * np.where(seeds == NOT_RUN, 0, seeds - pulled)
    return Classes(np.full(k, 1 / k), rates)


def run_em(sample: Sample, weights: Floats, start: Classes, iterations: int) -> Classes:
    """Improve `start` on the sample's patterns, counted by `weights`."""
    fit = Classes(np.array(start.weights, np.float64), np.array(start.rates, np.float64, order="C"))
    _em(sample.patterns, weights, sample.a, sample.b, sample.class_weight, *fit, iterations)
    return fit


def memberships(patterns: NDArray[np.int8], classes: Classes) -> tuple[Floats, Floats]:
    """Return each pattern's log-likelihood, and the chance of each class given the pattern."""
    likelihood, chances = np.empty(len(patterns)), np.empty((len(patterns), len(classes.weights)))
    weights, rates = (np.array(part, np.float64, order="C") for part in classes)
    _memberships(np.array(patterns, np.int8, order="C"), weights, rates, likelihood, chances)
    return likelihood, chances


def log_likelihoods(patterns: NDArray[np.int8], weights: Floats, rates: Floats) -> Floats:
    """Return the log of each pattern's probability under these classes.

    Examples
    --------
    >>> copies = np.array([0.5, 0.5]), np.array([[0.0, 0.0], [1.0, 1.0]])
    >>> np.exp(log_likelihoods(np.array([[1, 1], [1, -1], [1, 0]]), *copies)).round(3)
    array([0.5, 0.5, 0. ])
    """
    return memberships(patterns, Classes(weights, rates))[0]


@njit(cache=True)
def log_table(shares: Floats, rates: Floats) -> Floats:
    """Return log chances by experiment, outcome and class; the last row holds the classes' own."""
    k, n = rates.shape
    table = np.empty((n + 1, 2, k))
    for c in range(k):
        table[n, 0, c] = math.log(max(shares[c], 1e-300))
        for e in range(n):
            table[e, 0, c] = math.log(max(1 - rates[c, e], EDGE))
            table[e, 1, c] = math.log(max(rates[c, e], EDGE))
    return table


@njit(cache=True, inline="always")
def classify(patterns: NDArray[np.int8], j: int, table: Floats, chances: Floats) -> float:
    """Fill `chances` with those of each class given pattern `j`; return its log-likelihood."""
    k, n = len(chances), patterns.shape[1]
    for c in range(k):
        chances[c] = table[n, 0, c]
    for e in range(n):
        outcome = patterns[j, e]
        if outcome >= 0:
            for c in range(k):
                chances[c] += table[e, outcome, c]
    top, total = -math.inf, 0.0
    for c in range(k):
        top = max(top, chances[c])
    for c in range(k):
        chances[c] = math.exp(chances[c] - top) if chances[c] > top - 30 else 0.0
        total += chances[c]
    for c in range(k):
        chances[c] /= total
    return top + math.log(total)


@njit(cache=True, inline="always")
def tally(patterns: NDArray[np.int8], j: int, amounts: Floats, sums: Floats) -> None:
    """Add so much of pattern `j` to each class's `sums`, which are laid out as a `log_table`."""
    k, n = len(amounts), patterns.shape[1]
    for c in range(k):
        sums[n, 0, c] += amounts[c]
    for e in range(n):
        outcome = patterns[j, e]
        if outcome >= 0:
            for c in range(k):
                sums[e, outcome, c] += amounts[c]


@njit(cache=True)
def _memberships(
    patterns: NDArray[np.int8], shares: Floats, rates: Floats, likelihood: Floats, chances: Floats
) -> None:
    table = log_table(shares, rates)
    for j in range(len(patterns)):
        likelihood[j] = classify(patterns, j, table, chances[j])


@njit(cache=True)
def _em(
    patterns: NDArray[np.int8],
    weights: Floats,
    a: Floats,
    b: Floats,
    class_weight: float,
    shares: Floats,
    rates: Floats,
    iterations: int,
) -> None:
    """Run adaptive over-relaxed EM (Salakhutdinov and Roweis 2003) on `shares` and `rates`.

    Plain EM crawls where many cells are missing. So steps lengthen for as long as they gain.
    """
    k, n = rates.shape
    chances, table = np.empty(k), log_table(shares, rates)
    stride, reached, last_gain = 1.0, -math.inf, math.inf
    for _ in range(iterations):
        sums, objective, total = np.zeros((n + 1, 2, k)), 0.0, 0.0
        for j in range(len(patterns)):
            if weights[j] > 0:
                objective += weights[j] * classify(patterns, j, table, chances)
                total += weights[j]
                for c in range(k):
                    chances[c] *= weights[j]
                tally(patterns, j, chances, sums)
        for c in range(k):
            objective += class_weight * table[n, 0, c]
            for e in range(n):
                objective += a[e] * table[e, 1, c] + b[e] * table[e, 0, c]
        gain = objective - reached
        if gain < 0 and stride > 1:
            table, stride, last_gain = log_table(shares, rates), 1.0, 0.0
            continue
        for c in range(k):
            shares[c] = (sums[n, 0, c] + class_weight) / (total + k * class_weight)
            for e in range(n):
                passes, failures = sums[e, 1, c] + a[e], sums[e, 0, c] + b[e]
                rates[c, e] = passes / (passes + failures)
        if k == 1 or gain <= min(TOLERANCE, max(last_gain, 0.0)):
            break
        stride, reached, last_gain = stride * GROWTH, objective, gain
        _stretch(table, shares, rates, stride)


@njit(cache=True)
def _stretch(table: Floats, shares: Floats, rates: Floats, stride: float) -> None:
    """Move `table` toward these classes, `stride` times as far as they are in log-odds."""
    (k, n), total = rates.shape, 0.0
    for c in range(k):
        step = stride * (math.log(shares[c]) - table[n, 0, c])
        table[n, 0, c] += min(step, 30.0)
        total += math.exp(table[n, 0, c])
        for e in range(n):
            before = table[e, 1, c] - table[e, 0, c]
            after = math.log(max(rates[c, e], EDGE) / max(1 - rates[c, e], EDGE))
            odds = min(max(before + stride * (after - before), -34.0), 34.0)
            table[e, 0, c] = -math.log(1 + math.exp(odds))
            table[e, 1, c] = table[e, 0, c] + odds
    for c in range(k):
        table[n, 0, c] -= math.log(total)
