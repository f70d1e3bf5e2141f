"""A flat OR or AND: ascending cost over the chance of settling it."""

import numpy as np
from numpy.typing import ArrayLike

from bayespao.strategy.shapes import and_or_tree, require_no_preconditions
from bayespao.strategy.solution import NotApplicable, Problem, Solution
from bayespao.strategy.table import FAILS, make_table


def solve_flat(problem: Problem) -> Solution:
    """Return the optimum: ascending c / p for an OR, and ascending c / (1 - p) for an AND."""
    chances, prices, circuit = problem.chances, problem.prices, problem.structure.circuit
    require_no_preconditions(circuit)
    tree = and_or_tree(circuit)
    if len(tree.parent) > 1:
        raise NotApplicable("a single OR or AND")
    going_on = np.array(tree.leaves[0]) ^ tree.is_or[0]
    ratios = prices[going_on >> 1] / chances[going_on ^ 1]
    return sequence(problem, going_on[ratios.argsort(kind="stable")], not tree.is_or[0])


def sequence(problem: Problem, literals: ArrayLike, verdict: bool) -> Solution:
    """Return the strategy that tests literals in turn, and ends in `verdict` only if all hold."""
    literals = np.asarray(literals)
    nodes, prices = np.arange(len(literals)), problem.prices[literals >> 1]
    child = np.full((len(nodes), 2), FAILS - (not verdict))
    child[nodes, 1 - literals % 2] = np.append(nodes[1:], FAILS - verdict)
    reach = np.cumulative_prod(problem.chances[literals[:-1]], include_initial=True)
    return Solution(make_table(literals >> 1, child, prices), float(reach @ prices))
