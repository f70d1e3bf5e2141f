"""Search problems with known optima, unlike the report's trees."""

import math
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

import bayespao as bp


@dataclass
class Problem:
    """A graph whose heuristic is the true cost to go, times `gain`, plus fixed Normal noise."""

    graph: nx.DiGraph
    start: object
    goals: set
    noise: float
    seed: int
    gain: float = 1.0

    def __post_init__(self):
        back = self.graph.reverse(copy=False)
        self.to_go = nx.multi_source_dijkstra_path_length(back, self.goals)
        errors = np.random.default_rng([self.seed, 1]).normal(0, self.noise, len(self.graph))
        self.estimates = {
            state: self.gain * self.to_go.get(state, math.inf) + error
            for state, error in zip(self.graph, errors.tolist(), strict=True)
        }
        self.edges = {
            state: [(child, edge["weight"]) for child, edge in near.items()]
            for state, near in self.graph.adjacency()
        }
        self.optimal_cost = self.to_go.get(self.start, math.inf)

    @property
    def problem(self):
        return self.start, self.edges.get, self.estimates.get, self.goals.__contains__

    def with_noise(self, noise):
        return replace(self, noise=noise)

    def search(self, **options):
        return bp.bhs(*self.problem, **{"noise": self.noise} | options)

    def gap(self, cost):
        return max(cost / self.optimal_cost - 1, 0.0)


def roads(seed, noise=0.05, towns=600, gain=1.0):
    """Towns in a unit square, each joined to its neighbours by winding two-way roads."""
    rng = np.random.default_rng(seed)
    place = rng.random((towns, 2))
    distance = np.linalg.norm(place[:, None] - place, axis=-1)
    graph = nx.Graph()
    for town, near in enumerate(distance.argsort(axis=1)[:, 1:9].tolist()):
        graph.add_weighted_edges_from(
            (town, other, float(distance[town, other] * rng.uniform(1, 1.5))) for other in near
        )
    start, goal = int(place.sum(axis=1).argmin()), int(place.sum(axis=1).argmax())
    return Problem(graph.to_directed(), start, {goal}, noise, seed, gain)


def terrain(seed, noise=3.0, side=25, gain=1.0):
    """A square grid with four moves, whose cells cost 1 to 3 to enter."""
    height = np.random.default_rng(seed).uniform(1, 3, (side, side))
    graph = nx.grid_2d_graph(side, side).to_directed()
    nx.set_edge_attributes(graph, {edge: float(height[edge[1]]) for edge in graph.edges}, "weight")
    return Problem(graph, (0, 0), {(side - 1, side - 1)}, noise, seed, gain)


def hops(seed, noise=3.0, length=60, lanes=12, gain=1.0):
    """Hops of 1 to 12 along a line, each dearer as it is longer, so goals lie at many depths."""
    rng = np.random.default_rng(seed)
    graph = nx.DiGraph()
    for place, lane in np.ndindex(length, lanes):
        ends = np.minimum(place + rng.integers(1, 13, 12), length).tolist()
        for end, to, toll in zip(ends, rng.integers(lanes, size=12), rng.random(12), strict=True):
            graph.add_edge((place, lane), (end, int(to)), weight=float(end - place + 3 * toll))
    return Problem(
        graph, (0, 0), {state for state in graph if state[0] == length}, noise, seed, gain
    )


def ragged_tree(seed, noise=3.0, size=3000):
    """A random recursive tree with exponential step costs and a goal at every leaf."""
    rng = np.random.default_rng(seed)
    graph, waiting = nx.DiGraph(), [0]
    graph.add_node(0)
    while len(graph) < size:
        parent = waiting.pop(int(rng.integers(min(len(waiting), 40))))
        for cost in rng.exponential(5, rng.integers(3, 13)).tolist():
            waiting.append(len(graph))
            graph.add_edge(parent, len(graph), weight=cost)
    depth = nx.shortest_path_length(graph, 0)
    for leaf in waiting:
        graph.add_edge(leaf, -leaf, weight=5.0 * max(6 - depth[leaf], 0) + rng.exponential(5))
    return Problem(graph, 0, {-leaf for leaf in waiting}, noise, seed)
