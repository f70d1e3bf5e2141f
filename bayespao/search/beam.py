"""A frontier that goes a layer at a time, and keeps the best of each."""

from collections.abc import Hashable
from math import inf

import numpy as np
from numba import njit

from bayespao.inference.heuristic_spread import Integers
from bayespao.search.frontier import Frontier
from bayespao.search.heap import ENTRY, pop, push
from bayespao.search.nodes import DROPPED, OPEN, Nodes, NodeTable
from bayespao.search.queue import key
from bayespao.search.refit import refit

WINDOW, MOST_LAYERS = 2000, 50
"""A beam fits its model to the latest layers that hold this many nodes."""


class Beam(Frontier):
    """A queue that holds one layer, while the next gathers to be cut to `width`."""

    def __init__(self, start: Hashable, z: float, width: int) -> None:
        super().__init__(start, z)
        self.search["is_beam"] = True
        self.width, self.layer_starts = width, [0]

    def learn(self) -> None:
        """Pool the estimates before each cut."""
        self.learns = True

    def renew(self) -> bool:
        """Move on to the next layer; return whether any of it promises to beat the best goal."""
        if self.learns and self.search["offers"]:
            first = self._window()
            refit(self.rows[first:], self.levels, self.fits, not first)
        self.layer_starts.append(len(self.states))
        self.layer = _cut(self.nodes, self.searches, min(self.width, len(self.states)))
        return len(self.layer) > 0

    def table(self) -> NodeTable:
        """Return the nodes, each dropped one with the cost of its path restored."""
        table = super().table()
        forgotten = np.flatnonzero(table.cost == inf)
        table.cost[forgotten] = table.cost[table.parent[forgotten]] + table.step[forgotten]
        return table

    def _window(self) -> int:
        """Return the first node of the latest layers that together fill a window."""
        starts, count = self.layer_starts, len(self.states)
        while len(starts) > 2 and (count - starts[1] >= WINDOW or len(starts) > MOST_LAYERS):
            del starts[0]
        return starts[0]


@njit(cache=True)
def _cut(nodes: Nodes, searches: np.ndarray, width: int) -> Integers:
    """Return the best of the nodes on offer, the earliest of any that tie, and drop the rest."""
    search = searches[0]
    heap, size = np.empty(search.offers, ENTRY), 0
    for at in range(search.offers):
        node = nodes[nodes[at].offer]
        node.is_offered = False
        if node.status == OPEN and max(key(node, search), node.cost) < search.best:
            push(heap, size, key(node, search), -np.int64(nodes[at].offer))
            size += 1
    search.offers = 0

    layer = np.empty(min(width, size), np.int64)
    for at in range(len(layer)):
        layer[at] = -pop(heap, size - at)
        nodes[layer[at]].was_kept = True
    for at in range(size - len(layer)):
        node = nodes[-heap[at].row]
        node.status = DROPPED
        if not node.was_kept:
            node.cost = inf  # Any later path may offer it again. With no children, no cycle forms.
    return layer
