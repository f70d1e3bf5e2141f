"""A frontier that goes a layer at a time, and keeps the best of each."""

from collections.abc import Hashable
from math import inf

import numpy as np

from bayespao.search.frontier import Frontier
from bayespao.search.nodes import DROPPED, OPEN, NodeTable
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
        nodes, search = self.nodes, self.search
        offered = nodes["offer"][: search["offers"]].astype(np.int64)
        nodes["is_offered"][offered], search["offers"] = False, 0
        offered = offered[nodes["status"][offered] == OPEN]
        if self.learns and len(offered):
            first = self._window()
            refit(self.rows[first:], self.levels, self.fits, not first)
        self.layer_starts.append(len(self.states))

        cost = nodes["cost"][offered]
        outlook = nodes["mean"][offered] - search["z"] * nodes["sd"][offered]
        order = np.lexsort((offered, outlook, cost + outlook))
        ranked = offered[order[(cost + np.maximum(outlook, 0))[order] < search["best"]]]
        self.layer, dropped = ranked[: self.width], ranked[self.width :]
        nodes["was_kept"][self.layer], nodes["status"][dropped] = True, DROPPED
        # Any later path may offer these again. They have no children, so no cycle can form.
        nodes["cost"][dropped[~nodes["was_kept"][dropped]]] = inf
        return len(ranked) > 0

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
