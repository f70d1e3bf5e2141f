"""Strategies that keep to a fixed order, as short-circuit code does."""

import heapq
from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from bayespao.strategy.strategy import Strategy
from bayespao.strategy.table import NO_TABLE
from bayespao.structure.structure import Structure


def in_order(
    structure: Structure, names: Sequence[str], *, method: str = "fixed order"
) -> Strategy:
    """Return the strategy that runs `names` in order, skipping those that cannot matter.

    Prerequisites move ahead of what needs them, and names left out follow in written order.

    Examples
    --------
    >>> both = Structure("a & b", costs={"a": 1, "b": 10})
    >>> in_order(both, ["b", "a"]).expected_cost({"a": 0.5, "b": 0.5})
    10.5
    """
    order = legal_order(structure, [structure.position(name, "the order") for name in names])
    return Strategy(structure, NO_TABLE, order=order, method=method)


def legal_order(structure: Structure, first: Sequence[int]) -> NDArray[np.int32]:
    """Return all the positions, beginning with these, and each after its prerequisites."""
    names = [*(structure.experiments[x] for x in first), *structure.written_order]
    return np.array([structure.index[x] for x in structure.prerequisites_first(names)], np.int32)


def written_order(structure: Structure) -> Strategy:
    """Return the strategy that runs the experiments as the rule names them, prerequisites first."""
    return in_order(structure, (), method="written order")


def cheapest_first(structure: Structure) -> Strategy:
    """Return the order that always takes the cheapest experiment whose prerequisites came before.

    A price includes the set-ups that no earlier experiment shares.
    """
    sorter = TopologicalSorter({x: structure.prerequisites.get(x, ()) for x in structure.costs})
    sorter.prepare()
    bill, setups = structure.start(), list(structure.setups.values())
    order: dict[str, None] = {}
    ready: set[str] = set()
    queue: list[tuple[float, int]] = []
    repriced: list[str] = []
    while sorter.is_active():
        ready.update(unlocked := sorter.get_ready())
        for name in ready.intersection([*unlocked, *repriced]):
            heapq.heappush(queue, (bill.price(structure.index[name]), structure.index[name]))
        _, experiment = heapq.heappop(queue)
        name, repriced = structure.experiments[experiment], []
        if name not in order:
            if bill.price(experiment) > structure.prices[experiment]:
                repriced = [
                    x for s in structure.setups_of[experiment] for x in setups[s]["experiments"]
                ]
            order[name] = None
            bill.charge(experiment)
            sorter.done(name)
    return in_order(structure, list(order), method="cheapest first")
