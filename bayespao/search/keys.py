"""The report's two ways of scoring a family of siblings. Each writes the `outlook` of its nodes."""

from math import sqrt

from bayespao.inference.shrinkage import shrink
from bayespao.search.nodes import Nodes


class Conventional:
    """The report's conventional key: the estimate less `z` standard deviations of its noise."""

    learns = False

    def __init__(self, nodes: Nodes, z: float) -> None:
        self.nodes, self.z = nodes, z

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings, none of which is a goal or a dead end."""
        nodes = self.nodes
        for node in family:
            nodes.outlook[node] = nodes.estimate[node] - self.z * sqrt(nodes.variance[node])

    def refit(self, first: int) -> None:
        """Score again the nodes from `first` on, in the light of one another."""


class Paper(Conventional):
    """The report's BHS key: each family's total costs, shrunk by maximum likelihood."""

    def score(self, family: list[int], depth: int) -> None:
        """Score the new siblings, none of which is a goal or a dead end."""
        nodes = self.nodes
        totals = [nodes.cost[node] + nodes.estimate[node] for node in family]
        fit = shrink(totals, [sqrt(nodes.variance[node]) for node in family], method="mle")
        for node, key in zip(family, (fit.mean - self.z * fit.sd).tolist(), strict=True):
            nodes.outlook[node] = key - nodes.cost[node]
