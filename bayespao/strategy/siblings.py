"""The optimum of an and-or tree (Greiner, Hayward, Jankowska and Molloy 2006).

Leaves under one gate are best run in the order of cost over the chance of settling it. So a state
is the count left in each class of siblings: one digit of a number, with the first class lowest.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.errors import TooLargeError
from bayespao.strategy.shapes import and_or_tree, require_no_preconditions
from bayespao.strategy.solution import Floats, Problem, Solution
from bayespao.strategy.table import FAILS, Step, tabulate

MAX_STATES = 1 << 22
_MOST_STATES = 1 << 27  # at any effort: 1.6 GB
_STATES_AT_ONCE = 1 << 18  # Ctrl-C is seen between calls of compiled code

_GATE = np.dtype(
    [
        ("parent", "i8"),
        ("is_or", "?"),
        ("size", "i8"),  # of its class
        ("first", "i8"),  # where its class starts among the leaves
        ("stride", "i8"),  # what its digit is worth
        ("end", "i8"),  # the first gate after its subtree
    ],
    align=True,
)


def solve_siblings(problem: Problem) -> Solution:
    """Return the optimum, in time proportional to the product of the classes' sizes plus one."""
    chances, prices, circuit = problem.chances, problem.prices, problem.structure.circuit
    require_no_preconditions(circuit)
    tree = and_or_tree(circuit)
    sizes, limit = (
        [len(leaves) for leaves in tree.leaves],
        int(min(MAX_STATES * problem.effort, _MOST_STATES)),
    )
    if sum(math.log(size + 1) for size in sizes) > math.log(limit + 0.5):
        raise TooLargeError(f"The classes of siblings make over {limit:,} states; raise effort.")

    gates = np.zeros(len(sizes), _GATE)
    gates["parent"], gates["is_or"], gates["size"] = tree.parent, tree.is_or, sizes
    gates["first"] = np.cumsum([0, *sizes[:-1]])
    gates["stride"] = np.cumprod([1, *(gates["size"][:-1] + 1)])
    gates["end"] = np.arange(len(sizes)) + 1
    for gate in range(len(sizes) - 1, 0, -1):
        gates["end"][tree.parent[gate]] = gates["end"][[tree.parent[gate], gate]].max()
    leaves = [  # each class from its last leaf to its first, so that a count is an index
        literal
        for is_or, siblings in zip(tree.is_or, tree.leaves, strict=True)
        for literal in sorted(siblings, key=lambda x: prices[x >> 1] / chances[x ^ 1 ^ is_or])[::-1]
    ]
    at = np.array(leaves)
    odds = np.column_stack([chances[at ^ 1], chances[at], prices[at >> 1]])

    total = math.prod(size + 1 for size in sizes)
    values, best = np.zeros(total), np.zeros(total, np.int32)
    for start in range(1, total, _STATES_AT_ONCE):
        _solve(gates, odds, values, best, start, min(start + _STATES_AT_ONCE, total))

    def step(state: int) -> Step[int]:
        leaf, *after = _step(gates, state, best[state])
        literal, price = leaves[leaf], odds[leaf, 2]
        states = [x if x >= 0 else x != FAILS for x in after]
        return Step(literal >> 1, (price, price), states[::-1] if literal & 1 else states)

    return Solution(tabulate(total - 1, step), float(values[-1]))


@njit(cache=True)
def _solve(
    gates: np.ndarray, odds: Floats, values: Floats, best: NDArray[np.int32], start: int, stop: int
) -> None:
    below = np.empty(len(gates) + 1, np.int64)
    left = _digits(gates, start, below)
    for state in range(start, stop):
        least = np.inf
        for gate in range(len(gates)):
            if left[gate]:
                leaf = gates[gate].first + left[gate] - 1
                value = odds[leaf, 2]
                for holds in range(2):
                    after = _after(gates, below, gate, holds)
                    value += odds[leaf, holds] * values[max(after, 0)]
                if value < least:
                    least, best[state] = value, gate
        values[state] = least
        gate = 0
        while gate < len(gates) - 1 and left[gate] == gates[gate].size:
            left[gate], gate = 0, gate + 1
        left[gate] += 1
        for gate in range(len(gates)):
            below[gate + 1] = below[gate] + left[gate] * gates[gate].stride


@njit(cache=True)
def _digits(gates: np.ndarray, state: int, below: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the count left in each class, and set `below` to the worth of the digits before it."""
    left, below[-1] = np.empty(len(gates), np.int64), state
    for gate in range(len(gates)):
        left[gate] = state // gates[gate].stride % (gates[gate].size + 1)
        below[gate] = state % gates[gate].stride
    return left


@njit(cache=True, inline="always")
def _after(gates: np.ndarray, below: NDArray[np.int64], gate: int, holds: int) -> int:
    """Return the state, or the verdict, after the next leaf of a class."""
    gone = gates[gate].stride
    while gate >= 0:
        subtree = below[gates[gate].end] - below[gate]
        if holds != gates[gate].is_or and subtree > gone:
            return below[-1] - gone
        gate, gone = gates[gate].parent, subtree
    return FAILS - holds


@njit(cache=True)
def _step(gates: np.ndarray, state: int, gate: int) -> tuple[int, int, int]:
    below = np.empty(len(gates) + 1, np.int64)
    leaf = gates[gate].first + _digits(gates, state, below)[gate] - 1
    return leaf, _after(gates, below, gate, 0), _after(gates, below, gate, 1)
