"""The compiled half of the search loop: the queue, and the cheapest path to each node.

`stretch` yields a node. Python calls the user's functions, and writes the node's edges in an inbox.
`stretch` then takes those in, and yields the next node. Resuming a generator costs far less than
calling a compiled function.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit

from bayespao.inference.heuristic_spread import Integers
from bayespao.search.heap import ENTRY, pop, push
from bayespao.search.nodes import DEAD_END, EXPANDED, GOAL, MERGED, OPEN, Nodes, Record
from bayespao.search.pooled import note, score

CHEAPER = 1 - 1e-13
"""A second path must beat the first by more than the rounding of a long sum."""

NEW = -1
EDGE = np.dtype(
    [
        ("known", "i8"),  # the child's row; or `NEW`, and then the rest are as in `NODE`
        *((column, "f8") for column in ("step", "estimate", "variance", "mean", "sd")),
        ("status", "u1"),
    ],
    align=True,
)
SEARCH = np.dtype(
    [
        ("z", "f8"),
        ("variance", "f8"),  # of every estimate, or 0 where Python writes each
        ("best", "f8"),  # the cost of `goal`
        ("due", "f8"),  # the count of nodes at which the stretch ends, for a refit
        ("goal", "i8"),
        ("expanded", "i8"),
        ("parent", "i8"),  # the node that is being expanded, or -1
        ("newest", "i8"),  # the first row of the latest family
        ("count", "i8"),  # the rows in use
        ("written", "i8"),  # the edges in the inbox
        ("dive", "i8"),  # the steps left in which to follow the best child
        ("queued", "i8"),  # the size of the heap, where a node may have stale entries too
        ("offers", "i8"),
        ("is_beam", "?"),
        ("is_scored", "?"),  # whether Python writes the beliefs
        ("is_refused", "?"),  # whether a step is negative or NaN
        ("is_halted", "?"),
    ],
    align=True,
)

type Heap = np.ndarray


@njit(cache=True)
def stretch(
    layer: Integers,
    nodes: Nodes,
    inbox: np.ndarray,
    levels: np.ndarray,
    searches: np.ndarray,
    fits: np.ndarray,
) -> Iterator[int]:
    """Yield nodes to expand, until none promises to beat the best goal or a refit is due.

    The queue begins with all open nodes, or in a beam with those of `layer`. A stretch also ends
    if a table is full, and then the next one takes in what was left in the inbox.
    """
    heap, search = np.empty(len(nodes) * 5 // 4, ENTRY), searches[0]
    search.queued = 0
    for at in range(len(layer) if search.is_beam else search.count):
        row = layer[at] if search.is_beam else at
        if nodes[row].status == OPEN:
            _enqueue(heap, nodes, row, search)
    while not searches[0].is_halted:
        search = searches[0]  # A record that is held across a yield would be a stale copy.
        if search.parent >= 0:
            room = min(len(nodes) - search.count, len(heap) - search.queued)
            if search.written > room or nodes[search.parent].depth + 1 >= len(levels):
                break
            _take_in(heap, nodes, inbox, levels, search, fits[0])
            if search.is_refused or search.count >= search.due:
                break
        search.parent = row = _next(heap, nodes, search)
        if row < 0:
            break
        yield row


@njit(forceinline=True)
def key(node: Record, search: Record) -> float:
    """Return an optimistic cost of a solution through the node."""
    return node.cost + (node.mean - search.z * node.sd)


@njit(forceinline=True)
def _enqueue(heap: Heap, nodes: Nodes, row: int, search: Record) -> None:
    if key(nodes[row], search) < search.best:
        push(heap, search.queued, key(nodes[row], search), row)
        search.queued += 1


@njit(forceinline=True)
def _next(heap: Heap, nodes: Nodes, search: Record) -> int:
    """Return the node to expand, or -1 for none."""
    if search.dive:
        least, chosen = math.inf, -1
        for row in range(search.newest, search.count):
            if nodes[row].status == OPEN and key(nodes[row], search) < least:
                least, chosen = key(nodes[row], search), row
        if chosen >= 0:
            search.dive -= 1
            return chosen
    while search.queued and heap[0].key < search.best:
        row = pop(heap, search.queued)
        search.queued -= 1
        if nodes[row].status == OPEN and nodes[row].cost < search.best:
            return row
    return -1


@njit(forceinline=True)
def _take_in(
    heap: Heap, nodes: Nodes, inbox: np.ndarray, levels: np.ndarray, search: Record, fit: Record
) -> None:
    """Finish an expansion: place the new children, follow cheaper paths, and enqueue."""
    parent, first = nodes[search.parent], search.count
    parent.status = EXPANDED
    for at in range(search.written):
        row, step = inbox[at].known, inbox[at].step
        search.is_refused |= not step >= 0
        if row == NEW:
            _place(nodes[search.count], inbox[at], parent, search)
            search.count += 1
            continue
        child, parent.status, inbox[at].known = nodes[row], MERGED, NEW
        if parent.cost + step < child.cost * CHEAPER:
            if nodes[child.parent].status == EXPANDED:
                nodes[child.parent].status = MERGED
            child.cost, child.step, child.parent = parent.cost + step, step, search.parent
            if row >= first:
                child.arrival = child.cost
            else:
                _offer(heap, nodes, row, search)

    if first < search.count and fit.within2:
        family, level = nodes[first : search.count], levels[parent.depth + 1]
        note(family, level, fit)
        score(family, level, fit)
    for row in range(first, search.count):
        _offer(heap, nodes, row, search)
    search.parent, search.newest, search.expanded = -1, first, search.expanded + 1


@njit(forceinline=True)
def _place(child: Record, edge: Record, parent: Record, search: Record) -> None:
    """Fill a new row from an edge, and clear what the next edge there may leave unwritten."""
    child.parent = child.family = search.parent
    child.depth, child.step, child.status = parent.depth + 1, edge.step, edge.status
    child.cost = child.arrival = parent.cost + edge.step
    child.estimate, child.variance = edge.estimate, search.variance or edge.variance
    child.mean = edge.mean if search.is_scored else child.estimate
    child.sd = edge.sd if search.is_scored else math.sqrt(child.variance)
    child.is_offered = child.was_kept = False
    edge.estimate, edge.variance, edge.status = 0.0, 0.0, OPEN


@njit(forceinline=True)
def _offer(heap: Heap, nodes: Nodes, row: int, search: Record) -> None:
    """Act on a new or cheaper path to a node."""
    node = nodes[row]
    if node.status == GOAL:
        if node.cost < search.best:
            if search.goal < 0 and search.due < math.inf:
                search.due = search.dive = 0  # The first solution anchors every depth above it.
            search.best, search.goal = node.cost, row
    elif node.status != DEAD_END:
        node.status = OPEN
        if not search.is_beam:
            _enqueue(heap, nodes, row, search)
        elif not node.is_offered:
            node.is_offered, nodes[search.offers].offer = True, row
            search.offers += 1
