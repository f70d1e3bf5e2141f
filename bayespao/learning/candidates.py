"""Choosing the strategies to bet on. A poor choice costs items, never the guarantee."""

import math

import numpy as np

from bayespao.inference.population import Population, fit_population
from bayespao.learning.betting import Bettor, Forecast
from bayespao.learning.goal import Goal
from bayespao.learning.rivals import Rivals
from bayespao.logs.counts import NOT_RUN, Counts
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure

# With fewer items than this, a model of dependence picks worse strategies than independence does.
_FEWEST_FOR_DEPENDENCE = 50
_MOST_PATTERNS = 5000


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

    `n_items` is how many other items they will bet on, if that is known.
    """
    structure, chosen = rivals.lattice.structure, {}
    for mixture in _beliefs(structure, counts, goal, random_seed):
        strategy = optimize(structure, mixture)
        epsilon = goal.tolerance(strategy.expected_cost(mixture))
        quickest = 3.5 * structure.total_cost / epsilon if epsilon else 0.0
        forecast = Forecast(mixture, n_items or max(quickest, 2.0 * counts.n_items), epsilon)
        chosen[strategy.costs(rivals.lattice.outcomes).tobytes()] = strategy, forecast
    needed = -math.log(goal.delta * share / len(chosen))
    return [Bettor(strategy, rivals, needed, forecast) for strategy, forecast in chosen.values()]


def _beliefs(structure: Structure, counts: Counts, goal: Goal, random_seed: int) -> list[Mixture]:
    """Return the distributions whose optima are worth a bet, after these items.

    The first has independent experiments, and the user's priors. The second, if it differs,
    follows the items alone, so that neither dependence nor a wrong prior can stall learning.
    """
    found = [goal.population(structure, counts, independent=True).mixture]
    if counts.n_items < _FEWEST_FOR_DEPENDENCE:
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
    prior = 16 * 2.0 ** min(len(counts.experiments), 60)
    if rows.sum() < prior / 4 or np.count_nonzero(rows) > _MOST_PATTERNS:
        return model
    patterns, rows = counts.patterns[rows > 0], rows[rows > 0]
    rates = np.where(patterns == NOT_RUN, model.weights @ model.rates, patterns)
    return Mixture(
        model.experiments, np.r_[prior * model.weights, rows], np.vstack([model.rates, rates])
    )
