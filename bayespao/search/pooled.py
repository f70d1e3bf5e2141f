"""The default keys: estimates shrunk toward their family and its depth, by shared spreads."""

from math import sqrt

from bayespao.inference.heuristic_families import MOST_MOVE, pool
from bayespao.search.backup import backed_up
from bayespao.search.keys import Conventional
from bayespao.search.nodes import Nodes

SAMPLE = 1000
"""The spreads are fitted to at most this many of the latest estimates."""


class Pooled(Conventional):
    """The posterior mean of the cost to go under the hierarchical model, less `z` deviations.

    Between refits the spreads stand still, and each new family updates its own depth's mean.
    """

    learns = True

    def __init__(self, nodes: Nodes, z: float) -> None:
        super().__init__(nodes, z)
        self.within2 = self.between2 = self.doubt2 = self.ceiling = 0.0
        self.totals = False
        self.levels: dict[int, tuple[float, float]] = {}

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings as `pool` would, in plain Python, which is faster on a few."""
        nodes, within2, ceiling, totals = self.nodes, self.within2, self.ceiling, self.totals
        estimate, variance = nodes.estimate, nodes.variance
        precision = total = 0.0
        for node in family:
            if within2 and -ceiling <= (value := estimate[node]) <= ceiling:
                weight = 1.0 / (variance[node] + within2)
                precision += weight
                total += weight * (value + nodes.cost[node] if totals else value)
        if not precision:
            return super().score(family, depth)

        centre, unsure = total / precision, 1.0 / precision
        scatter = unsure + self.between2
        if level := self.levels.get(depth):
            share = level[1] / (level[1] + scatter)
            above, factor = level[0] + share * (centre - level[0]), unsure / scatter
            self.levels[depth] = above, share * scatter
            centre += factor * (above - centre)
            unsure = factor * (self.between2 + share * unsure)
        else:
            self.levels[depth] = centre, scatter

        for node in family:
            value, noise2 = estimate[node], variance[node]
            factor = noise2 / (noise2 + within2)
            move = factor * (centre - value - nodes.cost[node] if totals else centre - value)
            if not -ceiling <= value <= ceiling:
                move = 0.0
            elif move * move > MOST_MOVE * MOST_MOVE * noise2:
                move = sqrt(noise2) * (MOST_MOVE if move > 0 else -MOST_MOVE)
            else:
                noise2 = factor * (within2 + self.doubt2 + factor * unsure)
            nodes.outlook[node] = value + move - self.z * sqrt(noise2)
        return None

    def refit(self, first: int) -> None:
        """Score again the nodes from `first` on, in the light of one another."""
        readings = self.nodes.readings(first)
        fitted = readings.fitted
        if not readings.variance[fitted[-SAMPLE:]].any():
            return
        sample = readings.families(fitted[-SAMPLE:]).likelier()
        self.ceiling, self.totals = readings.ceiling, sample.totals
        self.within2, self.between2, self.doubt2 = sample.spreads
        families = sample
        if len(fitted) > SAMPLE:
            families = readings.families(fitted).pooling(totals=self.totals)
        fit = pool(families, sample.spreads)
        if not first:
            fit = backed_up(fit, readings, self.nodes.step)
        levels = zip(fit.level_mean.tolist(), fit.level_variance.tolist(), strict=True)
        self.levels = dict(zip(families.depth[families.levels].tolist(), levels, strict=True))
        mean, sd = readings.beliefs(fit)
        self.nodes.outlook[first:] = (mean - self.z * sd).tolist()
