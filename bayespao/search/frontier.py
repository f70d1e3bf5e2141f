"""The queue of nodes that wait to be expanded, best-first or a layer at a time."""

from heapq import heapify, heappush
from math import inf

import numpy as np

from bayespao.search.estimates import Estimator
from bayespao.search.keys import Conventional
from bayespao.search.nodes import DROPPED, OPEN, Nodes

type Entry = tuple[float, float, int]
"""A key, then the tie-breaks: the lower outlook, and the earlier node. States are not compared."""

GROWTH = 0.5
LEAST = 16
WINDOW = 2000


class Frontier:
    """A best-first queue, whose keys are worked out again as the evidence grows.

    The loop pops from `queue` and pushes to `intake`. Here they are the same heap.
    """

    def __init__(self, nodes: Nodes, estimator: Estimator, keys: Conventional) -> None:
        self.nodes, self.estimator, self.keys = nodes, estimator, keys
        self.queue: list[Entry] = []
        self.intake = self.queue
        self.fitted = 1
        self.due: float = 2 if keys.learns else inf
        self.dropped = 0

    def admit(self, family: list[int], depth: int) -> None:
        """Estimate, score and enqueue new siblings."""
        nodes = self.nodes
        family = self.estimator.measure(family, depth)
        if not self.estimator.noisy:
            for node in family:
                nodes.outlook[node] = outlook = nodes.estimate[node]
                heappush(self.intake, (nodes.cost[node] + outlook, outlook, node))
        elif family:
            self.keys.score(family, depth)
            if family[-1] >= self.due:
                return self._rekey()
            for node in family:
                outlook = nodes.outlook[node]
                heappush(self.intake, (nodes.cost[node] + outlook, outlook, node))
        return None

    def refill(self, best: float) -> bool:
        """Look again before stopping; return whether any node now promises less than `best`."""
        if (
            self.keys.learns
            and self.estimator.noisy
            and self.fitted < len(self.nodes.family_starts)
        ):
            self._rekey()
        return bool(self.queue) and self.queue[0][0] < best

    def _rekey(self) -> None:
        nodes = self.nodes
        self.queue.clear()
        self.keys.refit(0)
        self.fitted = len(nodes.family_starts)
        self.due = len(nodes.states) + max(LEAST, GROWTH * len(nodes.states))
        self.queue += self._entries(np.flatnonzero(nodes.view(nodes.status) == OPEN).tolist())
        heapify(self.queue)

    def _entries(self, waiting: list[int]) -> list[Entry]:
        cost, outlook = self.nodes.cost, self.nodes.outlook
        return [(cost[node] + (ahead := outlook[node]), ahead, node) for node in waiting]


class Beam(Frontier):
    """A queue that holds one layer, while the next gathers in `intake` to be cut to `width`."""

    def __init__(self, nodes: Nodes, estimator: Estimator, keys: Conventional, width: int) -> None:
        super().__init__(nodes, estimator, keys)
        self.width, self.intake, self.due = width, [], inf
        self.layer_starts = [0]
        self.once_kept: set[int] = set()

    def refill(self, best: float) -> bool:
        """Move on to the next layer; return whether any of it promises less than `best`."""
        nodes = self.nodes
        waiting = {node for _, _, node in self.intake if nodes.status[node] == OPEN}
        self.intake.clear()
        if self.keys.learns and self.estimator.noisy and waiting:
            self.keys.refit(self._window())
        self.layer_starts.append(len(nodes.states))
        ranked = sorted(entry for entry in self._entries(list(waiting)) if entry[0] < best)
        self.queue[:] = ranked[: self.width]
        self.once_kept.update(node for _, _, node in self.queue)
        for _, _, node in ranked[self.width :]:
            self.dropped += 1
            nodes.status[node] = DROPPED
            if node not in self.once_kept:
                # Any later path may offer it again. It has no children, so no cycle can form.
                nodes.cost[node] = inf
        return bool(self.queue)

    def _window(self) -> int:
        """Return the first node of the latest layers that together fill a window."""
        while len(self.layer_starts) > 1 and (
            len(self.nodes.states) - self.layer_starts[1] >= WINDOW or len(self.layer_starts) > 50
        ):
            del self.layer_starts[0]
        return self.layer_starts[0]
