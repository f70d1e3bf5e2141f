"""Posterior draws of latent classes, by Gibbs sampling on pattern counts."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.inference.classes import EDGE, Classes, classify, log_table, memberships, tally
from bayespao.inference.sample import Floats, Sample
from bayespao.logs.counts import NOT_RUN

WORK = 1.8e9  # cell updates over all chains and sweeps: about two seconds
WARM_UP = 0.1  # of the sweeps that follow it
FEW = 12  # so many equal items are dealt to classes one by one


def draw_classes(
    sample: Sample,
    start: Classes,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    thin: bool = True,
) -> tuple[Classes, str]:
    """Return draws by chain, starting from a fit, and the name of the method.

    With `thin`, as many sweeps go between draws as a pilot chain shows to be needed.
    Where a sweep over all patterns is too dear, the chains run on part of the items, and their
    spread is scaled to what the whole log gives, about its own fit (Bernstein-von Mises).
    """
    k, n = start.rates.shape
    room = int(WORK / (chains * draws * (k + 2) * (n + 10)))  # patterns, were every sweep kept
    if len(sample.patterns) <= max(room, 20 * k):
        thinning = max(room // (len(sample.patterns) + 3 * n), 1) if thin else 1
        if thinning > 1:
            pilot = _gibbs(sample, start, 1, draws, step := math.ceil(thinning / 10), rng)
            thinning = min(thinning, step * _draws_to_forget(pilot))
        return _gibbs(sample, start, chains, draws, thinning, rng), "gibbs"
    few = sample.thinned(max(room // 2, 20 * k))
    rough = _gibbs(few, start, chains, draws, 1, rng)
    return _rescaled(rough, start, _information(few, start), _information(sample, start)), "scaled"


def label_order(rates: Floats, pivot: Floats) -> NDArray[np.int64]:
    """Return, for each draw of `rates[..., class, experiment]`, the labels that match `pivot` best.

    The posterior is the same under any order of the classes, so this loses nothing.
    """
    from scipy.optimize import linear_sum_assignment

    likeness = pivot @ rates.reshape(-1, *pivot.shape).transpose(0, 2, 1)
    order = [linear_sum_assignment(draw, maximize=True)[1] for draw in likeness]
    return np.reshape(order, rates.shape[:-1])


def _draws_to_forget(pilot: Classes) -> int:
    """Return the lag at which a chain's slowest parameter has little memory left."""
    values = np.hstack([part.reshape(pilot.weights.shape[1], -1) for part in pilot])
    steps = np.diff(values, axis=0).var(axis=0)
    return max(math.ceil(5 * (values.var(axis=0) / np.maximum(steps, 1e-300)).max() - 2), 1)


def _gibbs(
    sample: Sample, start: Classes, chains: int, draws: int, thinning: int, rng: np.random.Generator
) -> Classes:
    weights = np.tile(start.weights, (chains, draws, 1))
    rates = np.tile(start.rates, (chains, draws, 1, 1))
    given = sample.patterns, sample.weights, sample.a, sample.b, sample.class_weight
    with ThreadPoolExecutor() as threads:  # each chain has its own stream, so their order is moot
        run = partial(_chain, *given)
        list(threads.map(run, weights, rates, repeat(thinning), rng.spawn(chains)))
    order = label_order(sample.with_known(rates), sample.with_known(start.rates))
    return Classes(
        np.take_along_axis(weights, order, axis=2),
        np.take_along_axis(rates, order[..., None], axis=2),
    )


@njit(cache=True, nogil=True)
def _chain(
    patterns: NDArray[np.int8],
    amounts: Floats,
    a: Floats,
    b: Floats,
    class_weight: float,
    kept_shares: Floats,
    kept_rates: Floats,
    thinning: int,
    rng: np.random.Generator,
) -> None:
    """Fill the kept shares and rates with draws, starting from the first of them."""
    draws, k, n = kept_rates.shape
    shares, rates = kept_shares[0].copy(), kept_rates[0].copy()
    chances, members = np.empty(k), np.empty(k)
    for sweep in range(-int(WARM_UP * draws * thinning), draws * thinning):
        table, sums = log_table(shares, rates), np.zeros((n + 1, 2, k))
        for j in range(len(patterns)):
            classify(patterns, j, table, chances)
            _deal(amounts[j], chances, members, rng)
            tally(patterns, j, members, sums)
        total = 0.0
        for c in range(k):
            shares[c] = rng.standard_gamma(class_weight + sums[n, 0, c])
            total += shares[c]
            for e in range(n):
                rates[c, e] = rng.beta(a[e] + sums[e, 1, c], b[e] + sums[e, 0, c])
        for c in range(k):
            shares[c] /= total
            if sweep >= 0:
                kept_shares[sweep // thinning, c] = shares[c]
                for e in range(n):
                    kept_rates[sweep // thinning, c, e] = rates[c, e]


@njit(cache=True, inline="always")
def _deal(amount: float, chances: Floats, members: Floats, rng: np.random.Generator) -> None:
    """Deal `amount` items to classes. What discounting leaves of an item goes to one class too."""
    k, left, rest = len(chances), int(amount) if amount > FEW else 0, 1.0
    amount -= left
    for c in range(k):
        taken = left
        if left and c < k - 1 and chances[c] < rest:
            taken = rng.binomial(left, chances[c] / rest)
        members[c], left, rest = taken, left - taken, rest - chances[c]
    while amount > 0:
        u, c = rng.random() - chances[0], 0
        while u > 0 and c < k - 1:
            c += 1
            u -= chances[c]
        members[c] += min(amount, 1.0)
        amount -= 1


def _information(sample: Sample, fit: Classes) -> Classes:
    """Return the number of trials, the prior's included, behind each weight and each rate."""
    members = memberships(sample.patterns, fit)[1].T * sample.weights
    trials = members @ (sample.patterns != NOT_RUN)
    return Classes(members.sum(axis=1) + sample.class_weight, trials + sample.a + sample.b)


def _rescaled(rough: Classes, fit: Classes, few: Classes, whole: Classes) -> Classes:
    def moved(logs: Floats, centre: Floats, scale: Floats) -> Floats:
        return np.exp(centre + np.sqrt(scale) * (logs - logs.mean(axis=(0, 1))))

    def logit(rates: Floats) -> Floats:
        return np.log(rates.clip(EDGE)) - np.log((1 - rates).clip(EDGE))

    log_weights = np.log(rough.weights.clip(EDGE))
    weights = moved(log_weights, np.log(fit.weights), few.weights / whole.weights)
    odds = moved(logit(rough.rates), logit(fit.rates), few.rates / whole.rates)
    return Classes(weights / weights.sum(axis=-1, keepdims=True), odds / (1 + odds))
