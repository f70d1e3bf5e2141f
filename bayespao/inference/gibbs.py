"""Posterior draws of latent classes, by Gibbs sampling on pattern counts."""

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.classes import EDGE, Classes, memberships
from bayespao.inference.sample import Floats, Sample
from bayespao.logs.counts import FAIL, NOT_RUN, PASS

WORK = 4e7  # assignments of a pattern to a class, over all chains and sweeps
MAX_THINNING = 8
WARM_UP = 0.15  # of the sweeps that are kept


def draw_classes(
    sample: Sample, start: Classes, chains: int, draws: int, rng: np.random.Generator
) -> tuple[Classes, str]:
    """Return draws by chain, starting from a fit, and the name of the method.

    Where a sweep over all patterns is too dear, the chains run on part of the items, and their
    spread is scaled to what the whole log gives, about its own fit (Bernstein-von Mises).
    """
    k, n = start.rates.shape
    patterns = WORK / (chains * draws * k * (1 + n / 100))
    if len(sample.patterns) <= max(patterns, 50 * k):
        thinning = int(np.clip(patterns / (len(sample.patterns) + 3 * n), 1, MAX_THINNING))
        return _gibbs(sample, start, chains, draws, thinning, rng), "gibbs"
    few = sample.thinned(int(max(patterns, 50 * k)))
    rough = _gibbs(few, start, chains, draws, 1, rng)
    return _rescaled(rough, start, _information(few, start), _information(sample, start)), "scaled"


def label_order(rates: Floats, pivot: Floats) -> NDArray[np.int64]:
    """Return, for each draw of `rates[..., class, experiment]`, the labels that match `pivot` best.

    The posterior is the same under any order of the classes, so this loses nothing.
    """
    from scipy.optimize import linear_sum_assignment

    flat = rates.reshape(-1, *pivot.shape)
    order = [linear_sum_assignment(pivot @ draw.T, maximize=True)[1] for draw in flat]
    return np.reshape(order, rates.shape[:-1])


def _gibbs(
    sample: Sample, start: Classes, chains: int, draws: int, thinning: int, rng: np.random.Generator
) -> Classes:
    k, n = start.rates.shape
    cells = np.hstack([sample.patterns == PASS, sample.patterns == FAIL]).astype(float)
    whole = np.floor(sample.weights).astype(np.int64)
    fraction = sample.weights - whole
    weights, rates = np.tile(start.weights, (chains, 1)), np.tile(start.rates, (chains, 1, 1))
    kept = Classes(np.empty((chains, draws, k)), np.empty((chains, draws, k, n)))
    for sweep in range(-int(WARM_UP * draws * thinning), draws * thinning):
        logs = np.log(np.concatenate([rates, 1 - rates], axis=-1).clip(EDGE))
        logs = logs @ cells.T + np.log(weights.clip(1e-300))[..., None]
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        chances = (chances / chances.sum(axis=1, keepdims=True)).transpose(0, 2, 1)
        members = rng.multinomial(whole, chances).astype(float)
        if fraction.any():  # what discounting leaves of an item goes to one class too
            members += fraction[:, None] * rng.multinomial(1, chances)
        sums = members.transpose(0, 2, 1) @ cells
        rates = rng.beta(sample.a + sums[..., :n], sample.b + sums[..., n:])
        weights = rng.standard_gamma(sample.class_weight + members.sum(axis=1))
        weights /= weights.sum(axis=1, keepdims=True)
        if sweep >= 0 and sweep % thinning == 0:
            kept.weights[:, sweep // thinning], kept.rates[:, sweep // thinning] = weights, rates
    order = label_order(sample.with_known(kept.rates), sample.with_known(start.rates))
    return Classes(
        np.take_along_axis(kept.weights, order, axis=2),
        np.take_along_axis(kept.rates, order[..., None], axis=2),
    )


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
