"""A floor on expected cost: every strategy must see a proof of each item's verdict.

Whether an experiment runs does not depend on its own outcome. So charging θc/p for a pass and
(1 - θ)c/(1 - p) for a failure leaves every strategy's expected cost as it was, for any θ from 0
to 1. The expected price of the cheapest proof is then a floor, and θ is chosen to raise it.

That expectation is itself bounded by splitting the items into cells, each fixing some outcomes.
A proof must lead down the decision diagram to its verdict, however a doubter fills in what it
leaves out. So at each node it either pays for an outcome that the cell allows, or goes on from
the worse child.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.solution import Floats

type Ints = NDArray[np.int64]

_ROUNDS = 6
_WORK_AT_ONCE = 1 << 25  # visits to nodes; Ctrl-C is seen between calls of compiled code


class _Paths(NamedTuple):
    """A diagram with its root last. Outcomes and verdicts are 0 and 1.

    Attributes
    ----------
    chances, charges, tolls
        By experiment and outcome. A toll is the charge, or infinite if the cell rules it out.
    odds, length
        Room for each node's chance of each verdict in a cell, and the least price of a proof.
    """

    nodes: Ints
    chances: Floats
    charges: Floats
    tolls: Floats
    odds: Floats
    length: Floats


def proof_floor(nodes: Ints, prices: Floats, chances: Floats, cells: int) -> float:
    """Return a floor for independent experiments, looking at about `cells` cells in all."""
    room = np.empty_like(chances), np.empty((len(nodes), 2)), np.empty((len(nodes), 2))

    def floor(shares: Floats, most: int) -> tuple[float, Floats, Floats]:
        """Return the floor, its slope in each share, and the shares θ and 1 - θ."""
        shares = shares / shares.sum(axis=1, keepdims=True)
        charges = prices[:, None] * shares / chances
        most = min(most, _WORK_AT_ONCE // len(nodes))
        seen = _outcomes_in_proofs(_Paths(nodes, chances, charges, *room), most)
        return float((seen * charges).sum()), seen / chances, shares

    trial = cells // (6 * _ROUNDS)
    floor(chances, 0)  # leaves the odds of the whole diagram
    lift = np.diff(room[1][nodes[2:, 1:], 1])[:, 0]
    helps = np.eye(2)[(np.bincount(nodes[2:, 0], lift, len(prices)) > 0).astype(int)]
    starts = (
        chances,
        chances + 1000 * helps,
        chances + 1000 * (1 - helps),
    )  # even, or on one verdict
    _, slopes, shares = best = max((floor(x, trial) for x in starts), key=lambda found: found[0])
    for step in np.geomspace(2, 0.5, _ROUNDS if trial else 0):  # exponentiated gradient ascent
        push = np.exp(step * slopes / (slopes.sum(axis=1, keepdims=True) + 1e-300))
        _, slopes, shares = found = floor((shares + 0.02 * chances) * push, trial)
        best = max(best, found, key=lambda found: found[0])
    return max(best[0], floor(best[2], cells // 2)[0]) if trial else best[0]


@njit(cache=True)
def _outcomes_in_proofs(paths: _Paths, most: int) -> Floats:
    """Return the chance that each outcome is charged for, after `most` splits of cells."""
    cells = np.zeros((2 * most + 1, 3), np.int64)  # the cell that it split from, and the outcome
    seen, count = np.zeros_like(paths.chances), np.int64(1)
    queue = [(*_examine(paths, cells, count - 1, seen), count - 1)]
    while count + 2 <= len(cells) and queue[0][0] < 0:
        _, experiment, parent = heapq.heappop(queue)
        for outcome in range(2):
            cells[count, 0], cells[count, 1], cells[count, 2] = parent, experiment, outcome
            heapq.heappush(queue, (*_examine(paths, cells, count, seen), count))
            count += 1
    seen = np.zeros_like(seen)
    for _, _, cell in queue:
        _examine(paths, cells, cell, seen)
    return seen


@njit(cache=True)
def _examine(paths: _Paths, cells: Ints, cell: np.int64, seen: Floats) -> tuple[float, int]:
    """Add a cell's proofs to `seen`. Return minus the promise of splitting it, and on what."""
    nodes, chances, charges, tolls, odds, length = paths
    mass = 1.0
    for e in range(len(tolls)):
        tolls[e, 0], tolls[e, 1] = charges[e, 0], charges[e, 1]
    while cell:
        cell, e, outcome = cells[cell, 0], cells[cell, 1], cells[cell, 2]
        mass, tolls[e, 1 - outcome] = mass * chances[e, outcome], np.inf
    for node in range(2):
        odds[node, node], length[node, node] = 1, 0
        odds[node, 1 - node], length[node, 1 - node] = 0, np.inf
    for node in range(2, len(nodes)):
        e, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        fails, passes = chances[e, 0], chances[e, 1]
        if max(tolls[e, 0], tolls[e, 1]) == np.inf:
            fails, passes = (0.0, 1.0) if tolls[e, 0] == np.inf else (1.0, 0.0)
        for verdict in range(2):
            odds[node, verdict] = fails * odds[low, verdict] + passes * odds[high, verdict]
            on_fail, on_pass = length[low, verdict], length[high, verdict]
            paying = min(tolls[e, 0] + on_fail, tolls[e, 1] + on_pass)
            length[node, verdict] = min(paying, max(on_fail, on_pass))

    promise, split = 0.0, 0
    for verdict in range(2):
        node, there, rarest, weakest = len(nodes) - 1, 1.0, 2.0, -1
        while node > 1 and odds[-1, verdict] > 0:
            e, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
            outcome = np.int64(length[high, verdict] > length[low, verdict])  # the worse child
            if length[node, verdict] < length[nodes[node, 1 + outcome], verdict]:
                outcome = 1 - outcome
                seen[e, outcome] += mass * odds[-1, verdict]
                if tolls[e, 1 - outcome] < np.inf:
                    there *= chances[e, outcome]
                    if chances[e, outcome] < rarest:
                        rarest, weakest = chances[e, outcome], e
            node = nodes[node, 1 + outcome]
        hope = mass * odds[-1, verdict] * (1 - there) * (length[-1, verdict] + 1e-300)
        if weakest >= 0 and hope > promise:
            promise, split = hope, weakest
    return -promise, split
