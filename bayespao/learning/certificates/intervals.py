"""What a box of independent rates says about a structure too large for its corners."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.learning.certificates.box import Box, Floats
from bayespao.learning.certificates.exchange import exchange_bound
from bayespao.learning.goal import trivial_bound
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.shapes import AndOrTree, and_or_tree, conjunction, require_no_preconditions
from bayespao.strategy.solution import NotApplicable
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

_SLOW = "For a large rule of this shape the bound is loose, and can take millions of items."


class Bounded(NamedTuple):
    """The best strategy found for some rates, and its cost there.

    `bound` is on its regret anywhere in a box, and `blame` is how much each interval's width adds.
    `remark` tells the user what else keeps the bound wide.
    """

    strategy: Strategy
    cost: float
    bound: float
    blame: Floats
    remark: str


def bound_over(structure: Structure, box: Box, estimate: Floats, effort: float = 1.0) -> Bounded:
    """Return the strategy for `estimate`, with the least bound that the structure's shape gives."""
    rates, tree = Mixture.independent(structure.experiments, estimate), _shallow_tree(structure)
    method = "depth-first" if tree and len(tree.parent) > 1 else None
    strategy = optimize(structure, rates, method=method, effort=effort)
    cost, prices = float(strategy.expected_cost(rates)), np.array(structure.prices)
    remarks = []
    if tree:
        bound, blame = exchange_bound(tree, strategy.table.experiment, prices, box)
    else:
        floor = _hopeful_optimum(structure, box, estimate, strategy, effort)
        least, blame = floor or _coupled_optimum(structure, box, estimate, strategy.lower_bound)
        remarks += [] if floor else [_SLOW]
        table = strategy.full_table
        most = np.inf if table is None else _most_cost(*table, *box)
        bound = most - least if most > least * (1 + 1e-12) else 0.0
    if not strategy.is_optimal:
        gap = cost - strategy.lower_bound
        remarks += [f"The strategy is not proved optimal for the estimates, which adds {gap:.3g}."]
    return Bounded(strategy, cost, min(bound, trivial_bound(strategy)), blame, " ".join(remarks))


def _shallow_tree(structure: Structure) -> AndOrTree | None:
    with suppress(NotApplicable):
        require_no_preconditions(structure.circuit)
        if not structure.setups and structure.start().verdict is None:
            tree = and_or_tree(structure.circuit)
            return tree if max(tree.parent) <= 0 else None
    return None


def _hopeful_optimum(
    structure: Structure, box: Box, estimate: Floats, strategy: Strategy, effort: float
) -> tuple[float, Floats] | None:
    """Return a floor on the optimum of an AND or an OR, and each experiment's part in the slack.

    Every strategy is then an order, and is cheapest at the corner where it stops soonest.
    """
    try:
        literals = np.array(conjunction(structure.circuit, relaxed=True).literals)
    except NotApplicable:
        return None
    hopeful = estimate.copy()
    hopeful[literals >> 1] = np.column_stack(box)[literals >> 1, literals & 1]
    rival = optimize(structure, Mixture.independent(structure.experiments, hopeful), effort=effort)
    return rival.lower_bound, (box.high - box.low) * (_earliness(strategy) + _earliness(rival))


def _coupled_optimum(
    structure: Structure, box: Box, estimate: Floats, floor: float
) -> tuple[float, Floats]:
    """Return the same for any rule, given a floor on the optimum at the estimate.

    There the true optimum goes astray on an item only if an outcome differs. The chance of that is
    at most a knapsack: the errors of what it can afford to run.
    """
    errors = np.maximum(box.high - estimate, estimate - box.low) * (box.high > box.low)
    prices = np.maximum(structure.prices, 1e-300)
    order = np.argsort(-errors / prices)
    afforded = np.diff(np.minimum(prices[order].cumsum(), floor), prepend=0.0)
    runs = np.where(prices[order] > 1e-9 * structure.total_cost, afforded / prices[order], 1.0)
    return max(floor - structure.total_cost * (runs @ errors[order]), 0.0), errors


def _earliness(strategy: Strategy) -> Floats:
    """Return a weight for each experiment that falls with its place in the strategy."""
    weights, order = np.zeros(len(strategy.structure.experiments)), strategy.table.experiment
    np.maximum.at(weights, order, 1 / (1 + np.arange(len(order))) ** 2)
    return weights + 1e-9


@njit(cache=True)
def _most_cost(
    experiment: NDArray[np.int32], child: NDArray[np.int32], cost: Floats, low: Floats, high: Floats
) -> float:
    """Return a table's cost when each node takes the worse end of its interval."""
    most = np.zeros(len(experiment) + 1)  # the last is for a leaf
    for node in range(len(experiment) - 1, -1, -1):
        failed = cost[node, 0] + most[max(child[node, 0], -1)]
        passed = cost[node, 1] + most[max(child[node, 1], -1)]
        rate = (high if passed > failed else low)[experiment[node]]
        most[node] = failed + rate * (passed - failed)
    return most[0]
