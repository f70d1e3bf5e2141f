"""The ways of scoring a family of siblings. Each writes the `outlook` and `sd` of its nodes."""

from math import inf, sqrt

import numpy as np

from bayespao.inference.heuristic_families import Families, pool, toward
from bayespao.inference.shrinkage import LARGEST, shrink
from bayespao.search.nodes import GOAL, Nodes

MOST_MOVE = 4.0
"""No estimate is moved by more than this many of its own standard deviations."""

SAMPLE = 4000
"""The spreads are fitted to at most this many of the latest estimates."""


class Conventional:
    """The report's conventional key: the estimate less `z` standard deviations of its noise."""

    learns = False

    def __init__(self, nodes: Nodes, z: float) -> None:
        self.nodes, self.z = nodes, z
        self.ceiling = LARGEST / 10

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings, none of which is a goal or a dead end."""
        nodes = self.nodes
        for node in family:
            nodes.sd[node] = sd = sqrt(nodes.variance[node])
            nodes.outlook[node] = nodes.estimate[node] - self.z * sd

    def refit(self, first: int) -> None:
        """Score again the nodes from `first` on, in the light of one another."""


class Paper(Conventional):
    """The report's BHS key: each family's total costs, shrunk by maximum likelihood."""

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings, none of which is a goal or a dead end."""
        nodes = self.nodes
        totals = [nodes.step[node] + nodes.estimate[node] for node in family]
        fit = shrink(totals, [sqrt(nodes.variance[node]) for node in family], method="mle")
        for node, mean, sd in zip(family, fit.mean.tolist(), fit.sd.tolist(), strict=True):
            nodes.sd[node] = sd
            nodes.outlook[node] = mean - nodes.step[node] - self.z * sd


class Pooled(Conventional):
    """Costs to go, shrunk toward their family and its depth by spreads that all families share.

    Between refits the spreads stand still, and each new family updates its own depth's mean.
    """

    learns = True

    def __init__(self, nodes: Nodes, z: float) -> None:
        super().__init__(nodes, z)
        self.within2, self.between2 = 0.0, 0.0
        self.levels: dict[int, tuple[float, float]] = {}
        self.ceiling = -inf
        self.depth = np.zeros(0, np.int32)

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings, none of which is a goal or a dead end."""
        nodes, within2, ceiling = self.nodes, self.within2, self.ceiling
        estimate, variance = nodes.estimate, nodes.variance
        if not within2:
            return super().score(family, depth)
        precision = total = 0.0
        for node in family:
            if (value := estimate[node]) <= ceiling:
                weight = 1 / (variance[node] + within2)
                precision += weight
                total += weight * value
        if not precision:
            return super().score(family, depth)
        centre, unsure = self._family_mean(total / precision, 1 / precision, depth)
        for node in family:
            value, noise2 = estimate[node], variance[node]
            mean, sd2 = toward(value, noise2, centre, unsure, within2)
            if value > ceiling:
                mean, sd2 = value, noise2
            elif (mean - value) * (mean - value) > MOST_MOVE * MOST_MOVE * noise2:
                mean, sd2 = (
                    value + sqrt(noise2) * (MOST_MOVE if mean > value else -MOST_MOVE),
                    noise2,
                )
            nodes.sd[node] = sd = sqrt(sd2)
            nodes.outlook[node] = mean - self.z * sd
        return None

    def _family_mean(self, mean: float, variance: float, depth: int) -> tuple[float, float]:
        """Add a family to its depth, and return the posterior of the family's own mean."""
        scatter = variance + self.between2
        if level := self.levels.get(depth):
            share = level[1] / (level[1] + scatter)
            centre, unsure = level[0] + share * (mean - level[0]), share * scatter
        else:
            centre, unsure = mean, scatter
        self.levels[depth] = centre, unsure
        return toward(mean, variance, centre, unsure, self.between2)

    def refit(self, first: int) -> None:
        """Score again the nodes from `first` on, in the light of one another."""
        nodes = self.nodes
        estimate, variance = nodes.view(nodes.estimate, first), nodes.view(nodes.variance, first)
        self._raise_ceiling(first)
        usable = ((nodes.view(nodes.status, first) != GOAL) & (estimate <= self.ceiling)).nonzero()[
            0
        ]
        columns = estimate, variance, nodes.family(first), np.array(nodes.depth[first:], np.int32)
        if not variance[usable[-SAMPLE:]].any():
            return
        families = Families.of(usable, *columns)
        sample = families if len(usable) <= SAMPLE else Families.of(usable[-SAMPLE:], *columns)
        self.within2, self.between2 = sample.spreads2()
        fit = pool(families, self.within2, self.between2)
        levels = zip(fit.level_mean.tolist(), fit.level_variance.tolist(), strict=True)
        self.levels.update(zip(families.depth[families.levels].tolist(), levels, strict=True))
        value, noise = families.siblings.value, np.sqrt(families.siblings.variance)
        mean = np.minimum(
            np.maximum(fit.mean, value - MOST_MOVE * noise), value + MOST_MOVE * noise
        )
        sd = np.where(mean == fit.mean, np.sqrt(fit.variance), noise)
        nodes.view(nodes.sd, first)[families.node] = sd
        nodes.view(nodes.outlook, first)[families.node] = mean - self.z * sd

    def _raise_ceiling(self, first: int) -> None:
        """Keep out of the fit any estimate over twice the likeliest cost of a whole solution.

        Such a node is a stand-in for infinity, or as good as one; it keeps its raw estimate.
        """
        nodes = self.nodes
        waiting = (nodes.view(nodes.status, first) == 0).nonzero()[0] + first
        if len(waiting):
            total = np.array([nodes.cost[node] for node in waiting[-SAMPLE:].tolist()])
            waiting = waiting[-SAMPLE:]
            total += np.abs(nodes.view(nodes.estimate)[waiting])
            total += 3 * np.sqrt(nodes.view(nodes.variance)[waiting])
            self.ceiling = min(max(self.ceiling, 2 * float(total.min())), LARGEST / 10)
