"""What a search knows of each state: a row of a table, in the order of discovery."""

from dataclasses import dataclass, fields
from functools import cached_property
from reprlib import Repr
from typing import Any

import numpy as np

from bayespao.inference.heuristic_spread import Floats, Integers

OPEN, DROPPED, DEAD_END, GOAL, EXPANDED, MERGED = range(6)
"""A node's status. `MERGED` is expanded too, but some child of it hangs from another parent."""

STATUS_NAMES = ("open", "dropped", "dead end", "goal", "expanded", "expanded")

NODE = np.dtype(
    [
        ("estimate", "f8"),
        ("variance", "f8"),
        ("arrival", "f8"),
        ("step", "f8"),
        ("cost", "f8"),
        ("mean", "f8"),  # of the belief about its cost to go
        ("sd", "f8"),
        ("loading", "f4"),  # how far `mean` would move if its depth's mean were higher by 1
        ("family", "i4"),
        ("depth", "i4"),
        ("parent", "i4"),
        ("offer", "i4"),  # not of this node: the column lists those offered to a beam's next layer
        ("status", "u1"),
        ("is_offered", "?"),
        ("was_kept", "?"),  # by any layer of a beam
    ],
    align=True,
)
"""A row of a running search. `NodeTable` describes the columns that outlast it."""

type Nodes = np.ndarray
type Record = Any

name = Repr(maxlevel=4, maxtuple=20, maxlist=20, maxfrozenset=20, maxstring=120, maxother=120).repr
"""Show a state in a message, at a bounded length."""


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Every node of a finished search: the heuristic's reading of it, and the best path known.

    Attributes
    ----------
    estimate, variance
        The estimate of the cost to go, less any known bias, and the variance of its noise.
    family, depth, arrival
        The node whose expansion discovered it, and the length and the cost of that path to it.
    status
        An index into `STATUS_NAMES`.
    parent, step, cost
        The node before it on the best path, the cost of the last step, and that of the whole path.
    """

    estimate: Floats
    variance: Floats
    family: Integers
    depth: Integers
    arrival: Floats
    status: Integers
    parent: Integers
    step: Floats
    cost: Floats

    def rows(self) -> Nodes:
        """Return the table as compiled code takes it."""
        nodes = np.zeros(len(self.status), NODE)
        for column in fields(self):
            nodes[column.name] = getattr(self, column.name)
        return nodes

    def lineage(self, node: int) -> Integers:
        """Return the nodes from the start to the given one."""
        line = []
        while node >= 0:
            line.append(node)
            node = self.parent.item(node)
        return np.array(line[::-1], int)

    def path_lengths(self) -> Integers:
        """Return the steps in the best path to each node, which may not be its first path."""
        length, above = (self.parent >= 0).astype(int), np.maximum(self.parent, 0)
        while above.any():
            length, above = length + length[above], above[above]
        return length

    @cached_property
    def true_to_go(self) -> Floats:
        """The cost to go of nodes whose children are all goals or dead ends; NaN elsewhere."""
        child = np.arange(1, len(self.parent))
        least = np.full(len(self.parent), np.inf)
        goals = child[self.status[child] == GOAL]
        np.minimum.at(least, self.parent[goals], self.step[goals])
        known = (self.status == EXPANDED) & np.isfinite(least)
        known[self.parent[child[~np.isin(self.status[child], (GOAL, DEAD_END))]]] = False
        return np.where(known, least, np.nan)

    def revealed_to_go(self, goal: int | None) -> Floats:
        """Return `true_to_go`, and for each node on the way to `goal` the cost of the rest."""
        to_go = self.true_to_go.copy()
        if goal is not None:
            line = self.lineage(goal)
            to_go[line[:-1]] = self.step[line[:0:-1]].cumsum()[::-1]
        return np.where(self.status == GOAL, 0.0, to_go)
