"""The exact cost of a fixed order on an and-or tree, however large its table would be.

An experiment runs unless one of the gates above it has been settled by another child. Those
children share no experiment, so the chance is a product along the path to the root.
"""

import math
from contextlib import suppress

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from bayespao.strategy.shapes import AndOrTree, Forest, and_or_tree, conjunction, or_tree
from bayespao.strategy.solution import LEAST_CHANCE, Floats, NotApplicable, spread_prices
from bayespao.structure.structure import Structure

_NEVER = math.log(LEAST_CHANCE)


def tree_order_costs(structure: Structure, order: NDArray[np.int32], rates: Floats) -> Floats:
    """Return an order's expected cost at each row of rates, if the structure is such a tree."""
    circuit, (prices, shared) = structure.circuit, spread_prices(structure)
    if shared:
        raise NotApplicable("experiments that share no set-up")
    if max(circuit.uses) == 1:
        return order_costs(and_or_tree(circuit), order, prices, rates)
    with suppress(NotApplicable):
        chain = AndOrTree([-1], [False], [conjunction(circuit).literals])
        return order_costs(chain, order, prices, rates)
    return order_costs(paths_as_tree(or_tree(circuit)), order, prices, rates)


def paths_as_tree(paths: Forest) -> AndOrTree:
    """Return an or-tree with each inner experiment as the AND of itself and an OR of the rest."""
    tree, below, inner = AndOrTree([-1], [True], [[]]), {-1: 0}, set(paths.parent)
    for node, (literal, parent) in enumerate(zip(paths.literals, paths.parent, strict=True)):
        if node in inner:
            tree.parent.extend([below[parent], len(tree.parent)])
            tree.is_or.extend([False, True])
            tree.leaves.extend([[literal], []])
            below[node] = len(tree.parent) - 1
        else:
            tree.leaves[below[parent]].append(literal)
    return tree


def order_costs(tree: AndOrTree, order: ArrayLike, prices: Floats, rates: Floats) -> Floats:
    """Return the expected cost at each row of rates, of the tree's experiments in this order."""
    # Leaves are numbered by experiment, and the gates after them.
    n = len(prices)
    parent = np.array([-1] * n + [-1] + [n + gate for gate in tree.parent[1:]])
    settled_by_pass = np.zeros(n, bool)
    for gate, leaves in enumerate(tree.leaves):
        for literal in leaves:
            parent[literal >> 1] = n + gate
            settled_by_pass[literal >> 1] = tree.is_or[gate] != literal & 1
    order, children = (
        np.asarray(order, np.int64),
        np.bincount(parent + 1, minlength=len(parent) + 1),
    )
    settles = np.where(settled_by_pass, rates, 1 - rates)
    return _costs(order[parent[order] >= 0], parent, children[1:], prices, settles)


@njit(cache=True)
def _costs(
    order: NDArray[np.int64],
    parent: NDArray[np.int64],
    children: NDArray[np.int64],
    prices: Floats,
    settles: Floats,
) -> Floats:
    totals = np.zeros(len(settles))
    for draw in range(len(settles)):
        # The log chances, so far, that a node has not settled its parent, and that it is known
        # never to; and for a gate their sums over its children. A node starts as sure to be
        # neither, which `pending` counts, as the logarithm would be infinite.
        harmless, cleared = np.zeros(len(parent)), np.full(len(parent), np.nan)
        unsettled, exhausted = np.zeros(len(parent)), np.zeros(len(parent))
        pending = children.copy()
        for experiment in order:
            node, reach = experiment, 0.0
            now_harmless = now_cleared = _log(1 - settles[draw, experiment])
            while parent[node] >= 0:
                gate = parent[node]
                reach += unsettled[gate] - harmless[node]
                if now_harmless == harmless[node] and now_cleared == cleared[node]:
                    if reach < 2 * _NEVER:  # nothing above changes, and this adds nothing
                        break
                    node, now_harmless, now_cleared = gate, harmless[gate], cleared[gate]
                    continue
                if math.isnan(cleared[node]):
                    pending[gate], cleared[node] = pending[gate] - 1, 0.0
                unsettled[gate] += now_harmless - harmless[node]
                exhausted[gate] += now_cleared - cleared[node]
                harmless[node], cleared[node] = now_harmless, now_cleared
                now_harmless = 0.0 if pending[gate] else _log(-math.expm1(exhausted[gate]))
                node, now_cleared = gate, _log(-math.expm1(unsettled[gate]))
            totals[draw] += prices[experiment] * math.exp(reach)
    return totals


@njit(cache=True)
def _log(chance: float) -> float:
    return math.log(chance) if chance > LEAST_CHANCE else _NEVER
