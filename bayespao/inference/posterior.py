"""The posterior of a strategy's cost, saving and regret."""

import numpy as np
import xarray as xr

from bayespao.inference.draw_costs import costs_by_draw, optimal_costs, rival_costs
from bayespao.inference.draws import SAMPLE_DIMS, classes_of, population_posterior
from bayespao.inference.population import Population
from bayespao.inference.sample import Floats
from bayespao.strategy.orders import written_order
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure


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
    if (optimum := optimal_costs(structure, drawn)) is not None:
        added["regret"] = _difference(cost, optimum).clip(0)
    else:
        best = np.minimum(best, rival_costs(structure, drawn).min(axis=0))
        added["regret_at_least"] = _difference(cost, best)
    shape = [posterior.sizes[dim] for dim in SAMPLE_DIMS]
    posterior = posterior.drop_vars(["saving", "regret", "regret_at_least"], errors="ignore")
    idata["posterior"] = posterior.assign(
        {name: (SAMPLE_DIMS, values.reshape(shape)) for name, values in added.items()}
    )
    return idata


def _difference(first: Floats, second: Floats) -> Floats:
    """Subtract, giving exactly 0 where the two differ only by rounding."""
    return np.where(np.abs(first - second) > 1e-12 * np.abs(first), first - second, 0.0)
