"""How far a log is from what a model of it expects.

Each row contributes a quantity's expectation given the cells that ran, less its expectation
outright. Under the model that has mean zero however the cells were chosen, so these scores hold for
short-circuit logs, where rates among the rows that happen to be complete mislead.
"""

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.classes import Classes, memberships
from bayespao.inference.interactions import standard_score
from bayespao.inference.sample import Floats
from bayespao.logs.counts import NOT_RUN, Counts

type Pairs = tuple[NDArray[np.int64], NDArray[np.int64]]


def rate_scores(patterns: NDArray[np.int8], weights: Floats, classes: Classes) -> Floats:
    """Return the standard score of each experiment's passes."""
    residual, _ = _residuals(patterns, classes)
    rate = classes.weights @ classes.rates
    expected = np.where(patterns == NOT_RUN, residual**2, rate * (1 - rate))
    return standard_score(weights @ residual, weights @ residual**2, weights @ expected)


def pair_scores(
    patterns: NDArray[np.int8], weights: Floats, classes: Classes, pairs: Pairs
) -> Floats:
    """Return the standard score of the covariance of each pair of experiments."""
    (i, j), (residual, chances) = pairs, _residuals(patterns, classes)
    ran, offsets = patterns != NOT_RUN, classes.rates - classes.weights @ classes.rates
    products, squares = offsets[:, i] * offsets[:, j], offsets**2 + _variance(classes.rates)
    covariance = classes.weights @ products
    terms = np.where(ran[:, i] | ran[:, j], residual[:, i] * residual[:, j], chances @ products)
    terms -= covariance
    variance = classes.weights @ (squares[:, i] * squares[:, j]) - covariance**2
    # Either of a pair may have run only because of the other's outcome.
    surprise = residual**2 / np.maximum(classes.weights @ squares, 1e-12)
    given_first = variance * np.maximum(surprise[:, i], surprise[:, j])
    expected = np.where(ran[:, i] & ran[:, j], given_first, terms**2)
    return standard_score(weights @ terms, weights @ terms**2, weights @ expected)


def correlations(classes: Classes, pairs: Pairs) -> Floats:
    """Return the correlation of each pair of experiments under the model."""
    (i, j), rate = pairs, classes.weights @ classes.rates
    offsets = (classes.rates - rate) / np.sqrt(np.maximum(_variance(rate), 1e-300))
    return classes.weights @ (offsets[:, i] * offsets[:, j])


def drift_scores(counts: Counts, classes: Classes) -> Floats:
    """Return how far each experiment's passes are ahead of a steady rate, after each block of time.

    With no drift, each column follows a standard Brownian bridge.
    """
    residual, _ = _residuals(counts.patterns, classes)
    squares, ran = residual**2, counts.patterns != NOT_RUN
    # Time runs by the variance that a row adds, taken as one for all rows that ran the experiment.
    typical = (counts.totals @ (squares * ran)) / np.maximum(counts.trials, 1)
    clock = np.cumsum(counts.by_block @ np.where(ran, typical, squares), axis=0)
    ahead = np.cumsum(counts.by_block @ residual, axis=0)
    variance = np.maximum(clock[-1], 1e-12)
    return (ahead - clock / variance * ahead[-1]) / np.sqrt(variance)


def _residuals(patterns: NDArray[np.int8], classes: Classes) -> tuple[Floats, Floats]:
    chances = memberships(patterns, classes)[1]
    completed = np.where(patterns == NOT_RUN, chances @ classes.rates, patterns)
    return completed - classes.weights @ classes.rates, chances


def _variance(rates: Floats) -> Floats:
    return rates * (1 - rates)
