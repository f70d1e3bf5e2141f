"""Choosing the strategies to bet on. A poor choice costs items, never the guarantee."""

import math
from typing import NamedTuple

import numpy as np

from bayespao.inference.population import Population, fit_population
from bayespao.inference.priors import as_priors, known_rates
from bayespao.learning.certificates.betting import Bettor, Forecast
from bayespao.learning.certificates.rivals import Rivals
from bayespao.learning.goal import Goal
from bayespao.logs.counts import NOT_RUN, Counts
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.sweep import complete_outcomes
from bayespao.structure.structure import Structure

# With fewer items than this, priors help, and modelling dependence picks worse strategies.
_FEW = 50
_DRAWS, _HEDGES = 24, 4
_MOST_PATTERNS = 5000


class _Pick(NamedTuple):
    strategy: Strategy
    mixture: Mixture
    weight: float = 1.0


def choose_bettors(
    rivals: Rivals,
    counts: Counts,
    goal: Goal,
    *,
    share: float,
    n_items: int | None = None,
    random_seed: int,
) -> list[Bettor]:
    """Return bettors on the strategies that `counts` point to, with this share of δ among them.

    `n_items` is how many other items they will bet on, if that is known. The likeliest is last.
    """
    structure, bettors = rivals.lattice.structure, []
    if goal.independent and n_items is None:
        picks = _hedged(structure, counts, goal, random_seed)
    else:
        picks = _optima(structure, _beliefs(structure, counts, goal, random_seed))
    for strategy, mixture, weight in picks:
        epsilon = goal.tolerance(strategy.expected_cost(mixture))
        quickest = 3.5 * structure.total_cost / epsilon if epsilon else 0.0
        forecast = Forecast(mixture, n_items or max(quickest, 2.0 * counts.n_items), epsilon)
        part = share * weight / sum(pick.weight for pick in picks)
        bettors.append(Bettor(strategy, rivals, -math.log(goal.delta * part), forecast))
    return bettors


def _optima(structure: Structure, mixtures: list[Mixture]) -> list[_Pick]:
    """Return the distinct optima of these distributions."""
    picks = [_Pick(optimize(structure, mixture), mixture) for mixture in mixtures]
    rows = complete_outcomes(structure)
    return list({pick.strategy.costs(rows).tobytes(): pick for pick in picks}.values())


def _hedged(structure: Structure, counts: Counts, goal: Goal, random_seed: int) -> list[_Pick]:
    """Return a few strategies, weighed so that in most posterior draws one is nearly optimal."""
    names, rng = structure.experiments, np.random.default_rng([random_seed, counts.n_items])
    a, b = as_priors(goal.priors if counts.n_items < _FEW else None).beta(names)
    a, b = a + counts.passes + 0.5, b + counts.trials - counts.passes + 0.5
    known = known_rates(names, goal.known)
    draws = np.vstack([a / (a + b), rng.beta(a, b, (_DRAWS, len(names)))])
    draws = np.where(np.isnan(known), draws, known)
    pool = _optima(structure, [Mixture.independent(names, rates) for rates in draws])
    costs = np.array([pick.strategy.expected_costs(draws) for pick in pool])
    least = costs.min(axis=0)
    merits = np.exp(3 * (least - costs) / max(goal.tolerance(least[0]), 1e-300))
    weights = np.full(len(pool), 1 / len(pool))
    for _ in range(50):  # EM, for the weights of greatest mean log merit
        parts = weights[:, None] * merits
        weights = (parts / (parts.sum(axis=0) + 0.1)).sum(axis=1)
        weights /= weights.sum()
    picks = []
    for k in np.argsort(weights)[-_HEDGES:]:
        if weights[k] > weights.max() / 12:
            typical = np.average(draws, axis=0, weights=merits[k]).clip(0, 1)
            picks.append(_Pick(pool[k].strategy, Mixture.independent(names, typical), weights[k]))
    return picks


def _beliefs(structure: Structure, counts: Counts, goal: Goal, random_seed: int) -> list[Mixture]:
    """Return the distributions whose optima are worth a bet, after these items.

    The first has independent experiments, and the user's priors. The second, if it differs,
    follows the items alone, so that neither dependence nor a wrong prior can stall learning.
    """
    found = [goal.population(structure, counts, independent=True).mixture]
    if counts.n_items < _FEW:
        return found
    if goal.independent:
        found.append(goal.population(structure, counts, priors=None).mixture)
    else:
        found.append(blended(fit_population(structure, counts, random_seed=random_seed)))
    return found


def blended(population: Population) -> Mixture:
    """Return the model mixed with the rows themselves, which take over as they cover all cases."""
    counts, model = population.counts, population.mixture
    rows = counts.totals if population.weights is None else population.weights
    prior = 16 * 2 ** len(counts.experiments)
    if rows.sum() < prior / 4 or np.count_nonzero(rows) > _MOST_PATTERNS:
        return model
    patterns, rows = counts.patterns[rows > 0], rows[rows > 0]
    rates = np.where(patterns == NOT_RUN, model.weights @ model.rates, patterns)
    return Mixture(
        model.experiments, np.r_[prior * model.weights, rows], np.vstack([model.rates, rates])
    )
