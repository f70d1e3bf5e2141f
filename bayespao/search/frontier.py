"""The nodes that wait to be expanded, and the tables that hold them."""

from collections.abc import Hashable, Iterator
from dataclasses import fields
from math import inf
from typing import NamedTuple

import numpy as np

from bayespao.search.nodes import GOAL, NODE, Nodes, NodeTable
from bayespao.search.pooled import FIT, LEVEL
from bayespao.search.queue import EDGE, NEW, SEARCH, stretch
from bayespao.search.refit import refit

GROWTH, LEAST, SETTLED = 0.25, 16, 1000
"""Keys are renewed when the nodes have grown by a quarter and by 16; past 1,000, trebled."""

DIVE = 16
"""A search that learns first follows the best child for up to this many steps.

A goal's cost is exact, so an early solution anchors the beliefs about every depth above it.
"""

FIRST_ROWS, MANY_ROWS = 16_384, 100_000
"""The table starts with room for the first, which costs nothing until it is used. It quadruples
until it passes the second, and then adds 30% at a time."""


class Columns(NamedTuple):
    """What the loop writes in the inbox. A memoryview takes a number faster than an array does."""

    known: memoryview
    step: "memoryview[float]"
    estimate: "memoryview[float]"
    variance: "memoryview[float]"
    status: memoryview


class Frontier:
    """A best-first search's tables, and when its keys are worked out again.

    Attributes
    ----------
    index, states
        The row of each state, and the state of each row.
    nodes, inbox, levels, search, fits
        What compiled code works on; see `NODE`, `EDGE`, `LEVEL`, `SEARCH` and `FIT`.
    """

    def __init__(self, start: Hashable, z: float) -> None:
        self.index, self.states = {start: 0}, [start]
        self.nodes, self.levels = np.empty(FIRST_ROWS, NODE), np.zeros(64, LEVEL)
        self.searches, self.fits = np.zeros(1, SEARCH), np.zeros(1, FIT)
        self.search = search = self.searches[0]
        search["z"], search["best"], search["due"] = z, inf, inf
        search["goal"] = search["parent"] = -1
        self.learns, self.fitted, self.layer = False, 1, np.zeros(1, np.int64)
        self.running: Iterator[int] = iter(())
        self._empty_inbox(64)

    @property
    def rows(self) -> Nodes:
        """The part of the table that is in use."""
        return self.nodes[: self.search["count"]]

    @property
    def depth(self) -> int:
        """The depth of the new nodes in the inbox."""
        return self.nodes["depth"].item(self.search["parent"]) + 1 if self.search["count"] else 0

    @property
    def goal(self) -> int | None:
        """The best goal found."""
        return None if self.search["goal"] < 0 else int(self.search["goal"])

    def plant(self) -> None:
        """Move the start from the inbox to the table."""
        self.nodes[:1], self.search["count"] = np.zeros(1, NODE), 1
        start = self.nodes[0]
        start["parent"] = start["family"] = -1
        for column in ("estimate", "variance", "status"):
            start[column], self.inbox[column][0] = self.inbox[column][0], 0
        if start["status"] == GOAL:
            self.search["goal"] = 0

    def learn(self) -> None:
        """Pool the estimates from now on."""
        self.learns = True
        self.search["due"], self.search["dive"] = 0, DIVE * (self.goal is None)

    def stretches(self) -> Iterator[Iterator[int]]:
        """Yield runs of nodes to expand, with the tables grown or the keys renewed between them."""
        while True:
            tables = self.nodes, self.inbox, self.levels, self.searches, self.fits
            self.running = stretch(self.layer, *tables)
            del tables
            yield self.running
            self.running = iter(())
            if self.search["parent"] >= 0:
                self._grow()
            elif self.search["is_refused"] or not self.renew():
                return

    def halt(self) -> None:
        """End the current stretch. A compiled generator frees its memory only if it ends."""
        self.search["is_halted"] = True
        next(self.running, None)
        self.search["is_halted"] = False

    def room_for(self, edges: int) -> Columns:
        """Return the columns of an inbox that has room for this many edges."""
        if edges > len(self.inbox):
            self.halt()
            self._empty_inbox(edges + edges // 4)
        return self.columns

    def _empty_inbox(self, size: int) -> None:
        self.inbox = np.zeros(size, EDGE)
        self.inbox["known"] = NEW
        self.columns = Columns._make(self.inbox[column].data for column in Columns._fields)

    def _grow(self) -> None:
        """Make room for what waits in the inbox."""
        size, wanted = len(self.nodes), int(self.search["count"] + self.search["written"])
        if wanted > size:
            size = max(wanted, 4 * size if size < MANY_ROWS else int(1.3 * size))
            self.nodes = _copied(self.rows, size)
        if self.depth >= len(self.levels):
            self.levels = np.concatenate([self.levels, np.zeros_like(self.levels)])

    def renew(self) -> bool:
        """Work out the keys again if there is news, and return whether there was."""
        count = len(self.states)
        # Before stopping, 1% more nodes are news. With any fewer, refits could take quadratic time.
        if not self.learns or count < min(self.search["due"], 1.01 * self.fitted):
            return False
        refit(self.rows, self.levels, self.fits, True)
        self.fitted = count
        self.search["due"] = count + max(LEAST, GROWTH * count) if count < SETTLED else 3 * count
        return True

    def table(self) -> NodeTable:
        """Return the nodes of a search that is over."""
        self.index.clear()
        self.nodes.resize(self.search["count"], refcheck=False)  # No view outlives a stretch.
        return NodeTable(*(self.nodes[column.name] for column in fields(NodeTable)))


def _copied(rows: Nodes, size: int) -> Nodes:
    """Return a table that begins with these rows. Bytes copy several times faster than fields."""
    table = np.empty(size, NODE)
    table[: len(rows)].view(np.uint8)[:] = rows.view(np.uint8)
    return table
