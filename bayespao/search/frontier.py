"""The nodes that wait to be expanded, best-first or a layer at a time."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappush
from math import inf
from typing import NamedTuple

import numpy as np

from bayespao.search.estimates import Estimator
from bayespao.search.keys import Conventional
from bayespao.search.nodes import DROPPED, GOAL, OPEN, Nodes
from bayespao.search.problem import Problem, noting, start_is_goal

type Column = list[float] | dict[int, float]

GROWTH, LEAST, SETTLED = 0.5, 16, 1000
"""Keys are renewed when the nodes have grown by half, and by 16; past 1,000, when they treble."""

DIVE = 16
"""A search that learns first follows the best child for up to this many steps.

A goal's cost is exact, so an early solution anchors the beliefs about every depth above it.
"""

WINDOW, MOST_LAYERS = 2000, 50
"""A beam fits its model to the latest layers that hold this many nodes."""


class Queue(NamedTuple):
    """A priority queue. Of nodes whose keys tie the latest is next, and states are not compared.

    The heap holds each key once, as a bare float, which compares much faster than a tuple.
    """

    heap: list[float]
    first: dict[float, int]
    later: defaultdict[float, list[int]]

    @classmethod
    def empty(cls) -> "Queue":
        """Return a new queue."""
        return cls([], {}, defaultdict(list))

    def clear(self) -> None:
        """Empty the queue in place."""
        for part in self:
            part.clear()

    def add(self, waiting: Iterable[int], cost: Column, outlook: Column) -> None:
        """Push the given nodes."""
        heap, first, later = self
        for node in waiting:
            if (key := cost[node] + outlook[node]) in first:
                later[key].append(node)
            else:
                first[key] = node
                heappush(heap, key)

    def add_ahead(self, node: int) -> None:
        """Push a node in front of all others."""
        self.add([node], {node: -inf}, {node: 0.0})

    def members(self) -> set[int]:
        """Return the nodes in the queue."""
        return set(self.first.values()).union(*self.later.values())


class Frontier:
    """A best-first queue, whose keys are worked out again as the evidence grows.

    The loop pops from `queue` and pushes to `intake`. Here they are the same.
    """

    def __init__(self, nodes: Nodes, estimator: Estimator, keys: Conventional) -> None:
        self.nodes, self.estimator, self.keys = nodes, estimator, keys
        self.queue = self.intake = Queue.empty()
        self.fitted = 1
        self.due, self.dive = (2.0, DIVE) if keys.learns else (inf, 0)

    def begin(self, problem: Problem) -> bool:
        """Take in the start; return whether there is anything to search for."""
        nodes, start = self.nodes, self.nodes.states[0]
        if start_is_goal(problem.is_goal, start):
            nodes.status[0] = GOAL
            return False
        with noting("the heuristic", start):
            nodes.estimate[0], nodes.variance[0] = problem.heuristic(start), self.estimator.variance
        self.estimator.read(0)
        self.admit([0], 0)
        return True

    def admit(self, family: list[int], depth: int) -> None:
        """Score and enqueue new siblings."""
        estimator, nodes = self.estimator, self.nodes
        if estimator.busy and not (family := estimator.finish(family, depth)):
            return
        if estimator.noisy:
            self.keys.score(family, depth)
        if estimator.noisy and family[-1] >= self.due:
            self._rekey()
        else:
            self.intake.add(family, nodes.cost, nodes.outlook)
        if self.dive and estimator.noisy:
            self.dive -= 1
            self.queue.add_ahead(min(family, key=lambda x: nodes.cost[x] + nodes.outlook[x]))

    def end_dive(self) -> None:
        """Take note of the first solution."""
        if self.dive and self.estimator.noisy:
            self._rekey()
        self.dive = 0

    def refill(self, best: float) -> bool:
        """Look again before stopping; return whether any node now promises less than `best`."""
        if self.keys.learns and self.estimator.noisy and self.fitted < len(self.nodes.states):
            self._rekey()
        return bool(self.queue.heap) and self.queue.heap[0] < best

    def _rekey(self) -> None:
        nodes = self.nodes
        self.queue.clear()
        self.keys.refit(0)
        self.fitted = count = len(nodes.states)
        self.due = count + max(LEAST, GROWTH * count) if count < SETTLED else 3 * count
        waiting = (np.array(nodes.status) == OPEN).nonzero()[0]
        self.queue.add(waiting.tolist(), nodes.cost, nodes.outlook)


class Beam(Frontier):
    """A queue that holds one layer, while the next gathers in `intake` to be cut to `width`."""

    def __init__(self, nodes: Nodes, estimator: Estimator, keys: Conventional, width: int) -> None:
        super().__init__(nodes, estimator, keys)
        self.width, self.intake, self.due, self.dive = width, Queue.empty(), inf, 0
        self.layer_starts = [0]
        self.once_kept: set[int] = set()

    def refill(self, best: float) -> bool:
        """Move on to the next layer; return whether any of it promises less than `best`."""
        nodes, cost, outlook = self.nodes, self.nodes.cost, self.nodes.outlook
        waiting = [node for node in self.intake.members() if nodes.status[node] == OPEN]
        self.intake.clear()
        self.queue.clear()
        nodes.settle()
        if self.keys.learns and self.estimator.noisy and waiting:
            self.keys.refit(self._window())
        self.layer_starts.append(len(nodes.states))
        keyed = sorted((cost[node] + outlook[node], outlook[node], node) for node in waiting)
        ranked = [node for key, _, node in keyed if key < best and cost[node] < best]
        self.queue.add(ranked[: self.width], cost, outlook)
        self.once_kept.update(ranked[: self.width])
        for node in ranked[self.width :]:
            nodes.status[node] = DROPPED
            if node not in self.once_kept:
                # Any later path may offer it again. It has no children, so no cycle can form.
                cost[node] = inf
        return bool(ranked)

    def _window(self) -> int:
        """Return the first node of the latest layers that together fill a window."""
        starts, count = self.layer_starts, len(self.nodes.states)
        while len(starts) > 2 and (count - starts[1] >= WINDOW or len(starts) > MOST_LAYERS):
            del starts[0]
        return starts[0]
