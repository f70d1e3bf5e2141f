"""Bounds on regret for when Theorem 1 does not apply as it stands. See docs/bounds.md."""

import math

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import TooLargeError
from bayespao.logs.counts import PASS, Counts
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.structure.ways import Ways

type Floats = NDArray[np.float64]

_STANDARD_ERRORS = 6  # allowed for a cost that had to be simulated
_MAX_JOINT = 16


def optimiser_gap(strategy: Strategy, p: dict[str, float] | Mixture, floor: float) -> float:
    """Return the most by which the strategy's cost under `p` exceeds a proved `floor`."""
    cost = strategy.expected_cost(p)
    return max(0.0, cost + _STANDARD_ERRORS * cost.standard_error - floor)


def anytime_bound(
    remainders: dict[str, float], ways: Ways, p_hat: Floats, trials: Floats, delta: float
) -> float:
    """Return the greatest value of Lemma 1's bound over the rates that the data still allow.

    With probability 1 − δ, at every moment and however the trials were chosen, the errors satisfy
    Σ 2 t (p − p̂)² ≤ ln(1/δ) + Σ ln(2 √t). A rate that is known has infinitely many `trials`.
    """
    learned = (trials > 0) & (trials < math.inf)
    budget = np.log(2 * np.sqrt(trials[learned])).sum() - math.log(delta)
    errors = np.sqrt(budget / (2 * np.maximum(trials, budget / 2)))  # each alone, and at most 1
    estimates = dict(zip(remainders, zip(p_hat, errors, strict=True), strict=True))
    reach: dict[str | None, float] = {None: 1.0}
    for name, way in ways.single.items():
        reach[name] = reach[way.after]
        for step, passed in way.steps:
            rate, error = estimates[step]
            reach[name] *= min(1.0, (rate if passed else 1 - rate) + error)
    terms = errors * [most * reach.get(name, 1.0) for name, most in remainders.items()]
    sharing = errors < 1  # these share the budget, so Cauchy and Schwarz bound their sum
    return 2 * float(np.linalg.norm(terms[sharing]) + terms[~sharing].sum())


def joint_bound(strategy: Strategy, counts: Counts, most: float, delta: float) -> float:
    """Return a bound that holds for any joint distribution, from fully labelled items.

    It is the regret on those items, plus twice the range of costs `most` times the total variation
    between them and the population (Bretagnolle and Huber's inequality, at every sample size).
    """
    n, size = len(counts.experiments), counts.n_items
    if n > _MAX_JOINT:
        return math.inf
    distance = math.sqrt((2**n * math.log(2) + math.log(size * (size + 1) / delta)) / (2 * size))
    if distance >= 0.5:
        return math.inf
    seen = Mixture(counts.experiments, counts.totals / size, 1.0 * (counts.patterns == PASS))
    try:
        floor = optimize(strategy.structure, seen).lower_bound
    except TooLargeError:
        return math.inf
    return optimiser_gap(strategy, seen, floor) + 2 * most * distance
