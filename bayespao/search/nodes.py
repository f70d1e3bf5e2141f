"""What a search knows of each state: columns that are indexed by the order of discovery."""

from array import array
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from reprlib import Repr

import numpy as np

from bayespao.inference.heuristic_families import Families
from bayespao.inference.heuristic_spread import Floats, Integers

OPEN, DROPPED, DEAD_END, GOAL, EXPANDED, MERGED = range(6)
"""A node's status. `MERGED` is expanded too, but some child of it hangs from another parent."""

STATUS_NAMES = ("open", "dropped", "dead end", "goal", "expanded", "expanded")

name = Repr(maxlevel=4, maxtuple=20, maxlist=20, maxfrozenset=20, maxstring=120, maxother=120).repr
"""Show a state in a message, at a bounded length."""


class Nodes:
    """The growing columns of a running search.

    The loop appends to `states`, `cost`, `step`, `parent` and `depth`. The other columns are
    grown ahead of it, filled with zeros, so that a search pays only for those that it writes.
    `outlook` is what the queue adds to `cost` to make a node's key.
    """

    def __init__(self, start: Hashable) -> None:
        self.states = [start]
        self.cost = [0.0]
        self.step = array("d", [0.0])
        self.parent = [-1]
        self.depth = [0]
        self.family_starts = array("q")
        self.status = bytearray()
        self.estimate, self.variance, self.outlook, self.sd = (array("d") for _ in range(4))

    def reserve(self) -> int:
        """Make room for the nodes so far and some more, and return how many now fit."""
        more = len(self.states) * 9 // 8 + 256 - len(self.status)
        self.status.extend(bytes(more))
        for column in (self.estimate, self.variance, self.outlook, self.sd):
            column.frombytes(bytes(8 * more))
        return len(self.status)

    def view(self, column: array | bytearray, first: int = 0) -> np.ndarray:
        """Return a column as an array that shares its memory; drop it before the next `reserve`."""
        return np.asarray(memoryview(column))[first : len(self.states)]

    def family(self, first: int = 0) -> Integers:
        """Return the family in which each node from `first` on was discovered."""
        starts = np.asarray(memoryview(self.family_starts))
        before = starts.searchsorted(first)
        begins = np.zeros(len(self.states) - first, np.int32)
        begins[starts[before:] - first] = 1
        return begins.cumsum(dtype=np.int32) + np.int32(before - 1)

    def table(self, z: float, ceiling: float) -> "NodeTable":
        """Return the columns as arrays, once the search is over."""
        cost, step, parent = np.array(self.cost), self.view(self.step), np.array(self.parent)
        forgotten = np.isinf(cost)
        cost[forgotten] = cost[parent[forgotten]] + step[forgotten]
        status, estimate, sd = map(self.view, (self.status, self.estimate, self.sd))
        return NodeTable(
            parent=parent,
            family=self.family(),
            depth=np.array(self.depth, np.int32),
            status=status,
            cost=cost,
            step=step,
            estimate=estimate,
            variance=self.view(self.variance),
            mean=self.view(self.outlook) + z * sd,
            sd=sd,
            fitted=(status != GOAL) & (estimate <= ceiling),
        )


@dataclass(frozen=True, eq=False)
class NodeTable:
    """Every node of a finished search, as arrays in the order of discovery.

    Attributes
    ----------
    parent, step, cost
        The node before it on its best known path, the last step's cost, and the path's.
    family, depth
        The expansion that discovered it, and how deep it was then.
    status
        An index into `STATUS_NAMES`.
    estimate, variance
        The heuristic's estimate of its cost to go, less any known bias, and the noise variance.
    mean, sd
        What the search last believed of its cost to go.
    fitted
        Whether its estimate informs the model: not so for goals, dead ends and their stand-ins.
    """

    parent: Integers
    family: Integers
    depth: Integers
    status: Integers
    cost: Floats
    step: Floats
    estimate: Floats
    variance: Floats
    mean: Floats
    sd: Floats
    fitted: np.ndarray

    def families(self, node: Integers | None = None) -> Families:
        """Return the estimates of the given nodes, or of all the fitted ones, by family."""
        node = np.flatnonzero(self.fitted) if node is None else node
        return Families.of(node, self.estimate, self.variance, self.family, self.depth)

    def lineage(self, node: int) -> Integers:
        """Return the nodes from the start to the given one."""
        line = []
        while node >= 0:
            line.append(node)
            node = self.parent.item(node)
        return np.array(line[::-1], int)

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
        """Return `true_to_go`, with the rest of the path's cost for each node on the way to `goal`."""
        to_go = self.true_to_go.copy()
        if goal is not None:
            line = self.lineage(goal)
            to_go[line[:-1]] = self.step[line[:0:-1]].cumsum()[::-1]
        return np.where(self.status == GOAL, 0.0, to_go)
