"""The posterior of a strategy's cost, saving and regret."""

import numpy as np
import xarray as xr

from bayespao.inference.classes import Classes
from bayespao.inference.draws import SAMPLE_DIMS, classes_of, population_posterior
from bayespao.inference.population import Population
from bayespao.inference.sample import Floats
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.orders import written_order
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

EXACT_WORK = 5e9  # steps of the recursion, over all draws: a few seconds
POOL = 24
POOL_CELLS = 20_000_000  # rates that the rivals of a large structure are evaluated on, in all


def plan_posterior(
    population: Population,
    strategy: Strategy,
    *,
    random_seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Draw the population's posterior, with what the strategy costs under each draw."""
    return with_costs(population_posterior(population, random_seed=random_seed), strategy)


def with_costs(idata: xr.DataTree, strategy: Strategy) -> xr.DataTree:
    """Add ``expected_cost``, ``saving`` over written order and ``regret`` to the posterior.

    Where an optimum for each draw is too dear, ``regret_at_least`` takes the place of ``regret``.
    It is measured against the best of a pool of strategies. A structure with no rule has no
    written order, and so no ``saving``.
    """
    posterior, structure = idata["posterior"].to_dataset(), strategy.structure
    drawn = classes_of(posterior, structure.experiments)
    cost = costs_by_draw(strategy, drawn)
    added, best = {"expected_cost": cost}, cost
    if isinstance(structure, Structure):
        written = costs_by_draw(written_order(structure), drawn)
        added["saving"], best = _difference(written, cost), np.minimum(written, cost)
    draws, k, n = drawn.rates.shape
    if isinstance(structure, Structure) and n <= 16 and draws * 3**n * (n + k / 4) <= EXACT_WORK:
        added["regret"] = _difference(cost, lattice_of(structure).optimal_costs(*drawn)).clip(0)
    else:
        best = np.minimum(best, rival_costs(strategy, drawn).min(axis=0))
        added["regret_at_least"] = _difference(cost, best)
    shape = [posterior.sizes[dim] for dim in SAMPLE_DIMS]
    posterior = posterior.drop_vars(["saving", "regret", "regret_at_least"], errors="ignore")
    idata["posterior"] = posterior.assign(
        {name: (SAMPLE_DIMS, values.reshape(shape)) for name, values in added.items()}
    )
    return idata


def costs_by_draw(strategy: Strategy, drawn: Classes) -> Floats:
    """Return the strategy's expected cost under each draw's joint distribution."""
    by_class = strategy.expected_costs(drawn.rates.reshape(-1, drawn.rates.shape[-1]))
    return (by_class.reshape(drawn.weights.shape) * drawn.weights).sum(axis=1)


def rival_costs(strategy: Strategy, drawn: Classes) -> Floats:
    """Return the cost by draw of a pool of strategies, each made for one of the draws."""
    structure, names = strategy.structure, tuple(strategy.structure.experiments)
    size = int(np.clip(POOL_CELLS // drawn.rates.size, 4, POOL))
    picks = np.linspace(0, len(drawn.weights) - 1, size).astype(int)
    rivals = (optimize(structure, Mixture(names, drawn.weights[d], drawn.rates[d])) for d in picks)
    return np.array([costs_by_draw(rival, drawn) for rival in rivals])


def _difference(first: Floats, second: Floats) -> Floats:
    """Subtract, giving exactly 0 where the two differ only by rounding."""
    return np.where(np.abs(first - second) > 1e-12 * np.abs(first), first - second, 0.0)
