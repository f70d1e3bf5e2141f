"""What a search knows of each state: columns that are indexed by the order of discovery."""

from array import array
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from reprlib import Repr
from struct import Struct
from typing import Any

import numpy as np

from bayespao.inference.heuristic_families import Families, Pooled
from bayespao.inference.heuristic_spread import Floats, Integers
from bayespao.inference.shrinkage import LARGEST

OPEN, DROPPED, DEAD_END, GOAL, EXPANDED, MERGED = range(6)
"""A node's status. `MERGED` is expanded too, but some child of it hangs from another parent."""

STATUS_NAMES = ("open", "dropped", "dead end", "goal", "expanded", "expanded")

name = Repr(maxlevel=4, maxtuple=20, maxlist=20, maxfrozenset=20, maxstring=120, maxother=120).repr
"""Show a state in a message, at a bounded length."""


@dataclass(frozen=True, eq=False)
class Readings:
    """The heuristic's readings of some nodes, as arrays in the order of discovery.

    Attributes
    ----------
    estimate, variance
        The estimate of the cost to go, less any known bias, and the variance of its noise.
    family, depth, arrival
        The node whose expansion discovered it, and the length and the cost of an early path to it.
    status
        An index into `STATUS_NAMES`.
    """

    estimate: Floats
    variance: Floats
    family: Integers
    depth: Integers
    arrival: Floats
    status: Integers

    @cached_property
    def ceiling(self) -> float:
        """Twice the cost that a solution is thought to have, going by the latest expansions.

        An estimate above it is a stand-in for infinity, or as good as one.
        """
        taken = (self.status >= EXPANDED).nonzero()[0][-200:]
        if not len(taken):
            return LARGEST / 10
        totals = (
            self.arrival[taken] + np.abs(self.estimate[taken]) + 3 * self.variance[taken] ** 0.5
        )
        totals.sort()
        return min(2 * float(totals[(len(taken) - 1) // 2]), LARGEST / 10)

    @cached_property
    def fitted(self) -> Integers:
        """The nodes that inform the model: all but goals, dead ends and their stand-ins."""
        return ((self.status != GOAL) & (np.abs(self.estimate) <= self.ceiling)).nonzero()[0]

    def families(self, node: Integers) -> Families:
        """Return the estimates of the given nodes by family."""
        node = node[self.depth[node].argsort(kind="stable")]
        columns: list[Any] = [self.estimate, self.variance, self.arrival, self.family, self.depth]
        return Families.of(node, *(column[node] for column in columns))

    def beliefs(self, fit: Pooled | None) -> tuple[Floats, Floats]:
        """Return the mean and sd of every node's cost to go: the fit's, or else the heuristic's."""
        mean, sd = self.estimate.copy(), np.where(self.status == GOAL, 0.0, np.sqrt(self.variance))
        if fit is not None:
            mean[fit.families.node], sd[fit.families.node] = fit.limited()
        return mean, sd


class Nodes:
    """The growing columns of a running search, as the lists that Python is quickest with.

    `parent`, `step` and `cost` follow the best path known to each node. `outlook` is what the queue
    adds to `cost` to make a node's key. The rest are as in `Readings`.
    """

    def __init__(self, start: Hashable) -> None:
        self.index, self.states = {start: 0}, [start]
        self.parent, self.step, self.cost, self.outlook = [-1], [0.0], [0.0], [0.0]
        self.estimate, self.variance, self.family, self.depth = [0.0], [0.0], [-1], [0]
        self.status = bytearray([OPEN])
        self._settled = [array(code) for code in "ddiid"]

    def settle(self) -> None:
        """Copy the readings of new nodes into arrays, each with the cost that it has now."""
        columns: list[Any] = [self.estimate, self.variance, self.family, self.depth, self.cost]
        start = len(self._settled[0])
        for settled, column in zip(self._settled, columns, strict=True):
            settled.frombytes(_packed(settled.typecode, column[start:]))
        # The queue needs only `outlook` from here on, so a float for each node can go.
        self.estimate[start:] = [0.0] * (len(self.estimate) - start)

    def readings(self, first: int = 0) -> Readings:
        """Return the readings of the nodes from `first` on."""
        self.settle()
        columns: list[Any] = [*self._settled, self.status]
        return Readings(*(np.asarray(column[first:]) for column in columns))

    def table(self) -> "NodeTable":
        """Return all the columns as arrays, once the search is over."""
        self.index.clear()
        parent = np.frombuffer(_packed("i", self.parent), "i")
        step, cost = (np.frombuffer(_packed("d", x)).copy() for x in (self.step, self.cost))
        forgotten = np.isinf(cost)
        cost[forgotten] = cost[parent[forgotten]] + step[forgotten]
        return NodeTable(**vars(self.readings()), parent=parent, step=step, cost=cost)


def _packed(code: str, column: Sequence[float]) -> bytes:
    """Return a column's bytes. `struct` is twice as fast at this as `array` or NumPy."""
    return Struct(f"{len(column)}{code}").pack(*column)


@dataclass(frozen=True, eq=False)
class NodeTable(Readings):
    """Every node of a finished search: its readings, and the best path known to it.

    Attributes
    ----------
    parent, step, cost
        The node before it on that path, the cost of the last step, and that of the whole path.
    """

    parent: Integers
    step: Floats
    cost: Floats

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
