"""An or-tree with inner experiments (Smith 1989): some path must pass from root to leaf."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.forest import best_ratio_order
from bayespao.strategy.orders import legal_order
from bayespao.strategy.shapes import or_tree
from bayespao.strategy.solution import Floats, Problem, Solution
from bayespao.strategy.table import NO_TABLE
from bayespao.strategy.tree_orders import order_costs, paths_as_tree


def solve_or_tree(problem: Problem) -> Solution:
    """Return the optimum: one order, in which whatever lies below a failure is skipped."""
    chances, prices, structure = problem.chances, problem.prices, problem.structure
    paths = or_tree(structure.circuit)
    literals, parent = np.array(paths.literals), np.array(paths.parent)
    passes, fails = chances[literals], chances[literals ^ 1]
    is_leaf = ~np.isin(np.arange(len(parent)), parent)
    barren_below = 1.0 - is_leaf
    order = best_ratio_order(
        paths.parent,
        prices[literals >> 1].tolist(),
        (passes * is_leaf).tolist(),
        lambda block, follower: _join(block, follower, parent, passes, fails, barren_below),
    )
    experiments = literals[order] >> 1
    cost = order_costs(paths_as_tree(paths), experiments, prices, chances[None, ::2])[0]
    return Solution(NO_TABLE, float(cost), order=legal_order(structure, experiments.tolist()))


@njit(cache=True)
def _join(
    block: int,
    follower: int,
    parent: NDArray[np.int64],
    passes: Floats,
    fails: Floats,
    barren_below: Floats,
) -> float:
    """Return the chance that the block finds nothing and unlocks its follower, and join the two.

    `barren_below` is the chance that a node's block finds nothing under it, should it pass.
    """
    node, reach = follower, 1.0
    before, after = 1.0, fails[node] + passes[node] * barren_below[node]
    while node != block:
        node = parent[node]
        elsewhere = barren_below[node] / before
        reach *= passes[node] * elsewhere
        before = fails[node] + passes[node] * barren_below[node]
        barren_below[node] = elsewhere * after
        after = fails[node] + passes[node] * barren_below[node]
    return reach
