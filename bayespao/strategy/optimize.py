"""The optimising function (Definition 5)."""

from collections.abc import Mapping

from bayespao.strategy.histories import solve_histories
from bayespao.strategy.mixture import Mixture, as_mixture
from bayespao.strategy.strategy import Strategy
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import Structure


def optimize(
    structure: DecisionStructure,
    p: Mapping[str, float] | Mixture,
    *,
    method: str | None = None,
    progressbar: bool = False,
) -> Strategy:
    """Return the strategy of least expected cost."""
    from bayespao.strategy.lattice import lattice_of

    mixture = as_mixture(structure, p)
    if isinstance(structure, Structure):
        table, cost = lattice_of(structure).solve(mixture)
        return Strategy(structure, table, method="lattice", is_optimal=True, lower_bound=cost)
    table = solve_histories(structure, mixture)
    cost = Strategy(structure, table).expected_cost(mixture)
    return Strategy(structure, table, method="histories", is_optimal=True, lower_bound=cost)
