"""Searching a NetworkX graph."""

from collections.abc import Callable, Hashable
from typing import Any

from bayespao.errors import BayesPAOError
from bayespao.search.bhs import bhs
from bayespao.search.nodes import name
from bayespao.search.result import SearchResult


def bhs_graph(
    graph: Any,
    source: Hashable,
    target: Hashable,
    heuristic: Callable[[Any, Any], Any] | None = None,
    *,
    weight: str | Callable[[Any, Any, Any], float | None] | None = "weight",
    **options: Any,
) -> SearchResult:
    """Find a cheap path in a NetworkX graph. The arguments are those of `networkx.astar_path`.

    Parameters
    ----------
    graph : networkx.Graph
        Directed or not. Of parallel edges, the cheapest is taken.
    source, target : hashable
        Nodes of the graph.
    heuristic : callable, optional
        Takes a node and the target, and answers as for `bhs`. Without it the search is Dijkstra's.
    weight : str or callable, optional
        The edge attribute that holds the cost, which is 1 where it is absent. Or a function of an
        edge's two ends and its attributes, which returns None to hide the edge.
    **options
        As for `bhs`.

    Examples
    --------
    >>> import networkx as nx
    >>> bhs_graph(nx.cycle_graph(6), 0, 4).path
    [0, 5, 4]
    """
    if not hasattr(graph, "is_multigraph"):
        raise BayesPAOError(f"graph is {name(graph)}; give a NetworkX graph, or call bp.bhs.")
    for what, node in (("source", source), ("target", target)):
        if node not in graph:
            raise BayesPAOError(f"{what} is {name(node)}; give a node of the graph.")
    if heuristic is not None and not callable(heuristic):
        raise BayesPAOError(f"heuristic is {name(heuristic)}; give a function of two nodes.")
    # NetworkX's own searches read `_adj` too: its public views are several times slower.
    neighbours, parallel = graph._adj, graph.is_multigraph()

    def successors(node: Hashable) -> list[tuple[Hashable, Any]]:
        edges = neighbours[node].items()
        if callable(weight):
            return [(to, cost) for to, x in edges if (cost := weight(node, to, x)) is not None]
        if parallel:
            return [(to, edge.get(weight, 1)) for to, x in edges for edge in x.values()]
        return [(to, edge.get(weight, 1)) for to, edge in edges]

    estimate = _Toward(heuristic, target).estimate if heuristic else _nothing
    return bhs(source, successors, estimate, {target}.__contains__, **options)


class _Toward:
    """A heuristic of two nodes with its target fixed. Unlike a closure, an executor can send it."""

    def __init__(self, heuristic: Callable[[Any, Any], Any], target: Hashable) -> None:
        self.heuristic, self.target = heuristic, target

    def estimate(self, node: Hashable) -> Any:
        return self.heuristic(node, self.target)


def _nothing(node: Hashable) -> float:
    return 0.0
