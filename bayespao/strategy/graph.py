"""A graph of residuals and the moves tried between them, grown where it matters most.

A node with no move yet is valued by the greedy guess. Each `sweep` sends the chance of being
reached down the best moves, growing the graph as it goes, and then backs the values up.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.greedy import Guesses, guess, rank_moves, room_for_guesses, work_of_a_state
from bayespao.strategy.solution import Problem
from bayespao.strategy.table import BY_ORDER, FAILS, HOLDS, Table, make_table
from bayespao.strategy.wiring import OPEN, UNCLEAR, Wiring, forget, observe, residual, settle, wire

ROOT = 3  # nodes 0, 1 and UNCLEAR stand for those values, and cost nothing more
MAX_MOVES = 1 << 23  # at any effort: about 1.7 GB

_NEW_MOVES = 3  # tried at a node in one sweep
_PESSIMISM = 1.5  # a guess must beat a worked-out value by this factor to displace it
_WORK_AT_ONCE = 4_000_000  # Ctrl-C is seen between calls of compiled code

_NODE = np.dtype(
    [
        ("digest", "i8", 2),
        ("value", "f8"),  # the cost still to pay
        ("reach", "f8"),  # by the best moves
        ("trial", "f8"),  # the further chance of being reached by moves on trial
        ("parent", "i4"),  # the first way found to it: the node before, and the outcome
        ("literal", "i4"),
        ("left", "i4"),  # the experiments in its residual, which is its level
        ("next", "i4"),  # of its level
        ("greedy", "i4"),
        ("last", "i4"),  # of its moves; 0 if it has none
        ("best", "i4"),
        ("tried", "i2"),
        ("complete", "?"),  # every move worth trying is there
        ("exact", "?"),  # it and all below it are to be completed
    ],
    align=True,
)
_MOVE = np.dtype(
    [("price", "f8"), ("chances", "f8", 2), ("child", "i4", 2), ("runs", "i4"), ("earlier", "i4")]
)
_LEDGER = np.dtype([("nodes", "i8"), ("moves", "i8"), ("level", "i8"), ("node", "i8")])


class _Store(NamedTuple):
    """Nodes, moves, a hash table, each level's first node, and the counts and a sweep's place."""

    nodes: np.ndarray
    moves: np.ndarray
    slots: NDArray[np.int32]
    levels: NDArray[np.int32]
    ledger: np.ndarray


class Graph:
    """The search of one problem, in about `work` steps. Its state is at first the root's."""

    def __init__(self, problem: Problem, work: float) -> None:
        self.wiring = wire(problem)
        self.guesses = room_for_guesses(self.wiring)
        self._each = work_of_a_state(self.wiring)
        self.capacity = min(int(work / self._each) + 2, MAX_MOVES)
        self._store = _Store(
            np.zeros(2 * self.capacity + ROOT + 1, _NODE),
            np.zeros(self.capacity, _MOVE),
            np.zeros(1 << (3 * self.capacity).bit_length(), np.int32),
            np.zeros(len(problem.structure.experiments) + 1, np.int32),
            np.array([(ROOT, 1, 0, 0)], _LEDGER),
        )
        self.root = _node(self.wiring, self.guesses, self._store, 0, 0)

    @property
    def value(self) -> float:
        """The expected cost of the best moves, with guesses where they run out."""
        return float(self._store.nodes["value"][ROOT])

    def sweep(
        self,
        deepen: float,
        widen: float = np.inf,
        *,
        daring: float = 0.0,
        endgame: int = 0,
        until: float = 1.0,
        choose: bool = True,
    ) -> None:
        """Grow the graph, at the nodes whose share of the expected cost passes a threshold.

        Parameters
        ----------
        deepen
            Past this share a node gets its greedy move.
        widen, endgame
            Past this share a node of the best strategy tries other moves, or is solved exactly if
            at most `endgame` experiments are left.
        daring
            How much of its share counts towards `widen`, for a node under a move on trial.
        until
            The share of the capacity at which growth stops.
        choose
            Whether a node may change its best move.
        """
        store, place, most = self._store, self._store.ledger[0], int(until * self.capacity)
        if place["moves"] >= most:
            return
        store.nodes["reach"][ROOT], place["level"], place["node"] = 1, len(store.levels), 0
        limits = deepen * self.value, widen * (self.value or 1.0), daring, endgame
        while place["level"] > 0 and place["moves"] < most:
            pause = min(place["moves"] + int(_WORK_AT_ONCE / self._each) + 1, most)
            _descend(self.wiring, self.guesses, store, *limits, pause)
        _back_up(store, choose)

    def table(self) -> Table:
        """Return the best moves. Where they run out, the table hands over to an order."""
        chosen = _chosen(self._store)
        number = np.full(self._store.ledger["nodes"][0], BY_ORDER)
        number[:2], number[chosen] = (FAILS, HOLDS), np.arange(len(chosen))
        moves = self._store.moves[self._store.nodes["best"][chosen]]
        return make_table(moves["runs"].copy(), number[moves["child"]], moves["price"])

    def is_complete(self) -> bool:
        """Say whether every node has all the moves worth trying, so that the values are optimal."""
        store = self._store
        nodes, moves, *_ = store.ledger[0]
        unclear = self.root == UNCLEAR or (store.moves["child"][:moves] == UNCLEAR).any()
        return bool(store.nodes["complete"][ROOT:nodes].all() and not unclear)


@njit(cache=True)
def _node(wiring: Wiring, guesses: Guesses, store: _Store, parent: int, literal: int) -> int:
    """Return the node of the wiring's state, which is added if its residual is new."""
    verdict = settle(wiring)
    if verdict != OPEN:
        return verdict
    one, two, left = residual(wiring)
    nodes, slots, slot = store.nodes, store.slots, one & len(store.slots) - 1
    while slots[slot]:
        if nodes[slots[slot]].digest[0] == one and nodes[slots[slot]].digest[1] == two:
            return slots[slot]
        slot = slot + 1 & len(slots) - 1
    number = slots[slot] = store.ledger[0].nodes
    store.ledger[0].nodes += 1
    node, (cost, greedy) = nodes[number], guess(wiring, guesses)
    node.digest[0], node.digest[1], node.parent, node.literal = one, two, parent, literal
    node.value, node.greedy, node.left = _PESSIMISM * cost, greedy, left
    node.next, store.levels[left] = store.levels[left], number
    return number


@njit(cache=True)
def _restore(wiring: Wiring, nodes: np.ndarray, number: int) -> None:
    forget(wiring)
    while number != ROOT:
        observe(wiring, nodes[number].literal)
        number = nodes[number].parent


@njit(cache=True)
def _add_move(wiring: Wiring, guesses: Guesses, store: _Store, number: int, runs: np.int64) -> None:
    node, move = store.nodes[number], store.moves[store.ledger[0].moves]
    move.runs, move.earlier, node.last = runs, node.last, store.ledger[0].moves
    store.ledger[0].moves += 1
    node.best, node.tried = node.best or node.last, min(node.tried + 1, 1000)
    for passed in range(2):
        _restore(wiring, store.nodes, number)
        move.price, move.chances[passed] = observe(wiring, 2 * runs + 1 - passed)
        move.child[passed] = _node(wiring, guesses, store, number, 2 * runs + 1 - passed)


@njit(cache=True)
def _widen(wiring: Wiring, guesses: Guesses, store: _Store, number: int) -> None:
    """Try the most promising of a node's untried moves; or all of them, if it is to be exact."""
    node, moves = store.nodes[number], store.moves
    _restore(wiring, store.nodes, number)
    settle(wiring)
    residual(wiring)
    guess(wiring, guesses)
    rank_moves(wiring, guesses)
    promise, move = np.empty(len(store.levels) - 1), node.last
    for experiment in range(len(promise)):
        promise[experiment] = guesses.signals[experiment].consulted
    while move:
        promise[moves[move].runs], move = -1, moves[move].earlier
    for new in range(len(promise) + 1):
        runs = np.int64(0)
        for experiment in range(len(promise)):
            runs = np.int64(experiment) if promise[experiment] > promise[runs] else runs
        node.complete = promise[runs] < 0
        full = store.ledger[0].moves == len(moves)
        if node.complete or full or (new == _NEW_MOVES and not node.exact):
            return
        _add_move(wiring, guesses, store, number, runs)
        promise[runs] = -1


@njit(cache=True)
def _descend(
    wiring: Wiring,
    guesses: Guesses,
    store: _Store,
    deepen: float,
    widen: float,
    daring: float,
    endgame: int,
    pause: int,
) -> None:
    """Go on down the levels, until the bottom or until there are `pause` moves."""
    nodes, moves, place = store.nodes, store.moves, store.ledger[0]
    while place.level > 0 and place.moves < pause:
        if not place.node:
            place.level -= 1
            place.node = store.levels[place.level]
            continue
        number, node = place.node, nodes[place.node]
        place.node, flow = node.next, node.reach + node.trial
        stake = node.reach + daring * node.trial
        wide = stake * node.value >= widen * max(node.tried / _NEW_MOVES, 1)
        node.exact |= wide and node.left <= endgame
        if not node.last and (node.exact or (flow > 0 and flow * node.value >= deepen)):
            _add_move(wiring, guesses, store, number, np.int64(node.greedy))
        if node.last and not node.complete and (wide or node.exact):
            _widen(wiring, guesses, store, number)
        move = node.last if flow > 0 or node.exact else 0
        while move:
            for passed in range(2):
                child, chance = nodes[moves[move].child[passed]], moves[move].chances[passed]
                child.exact |= node.exact
                if move == node.best:
                    child.reach += node.reach * chance + 1e-300 * (node.reach > 0)
                    child.trial += node.trial * chance
                elif wide:
                    child.trial += stake * chance
            move = moves[move].earlier


@njit(cache=True)
def _back_up(store: _Store, choose: bool) -> None:
    nodes, moves = store.nodes, store.moves
    for number in store.levels:
        while number:
            node, least = nodes[number], np.inf
            number, move, node.reach, node.trial = node.next, node.last, 0.0, 0.0
            while move:
                value = moves[move].price
                for passed in range(2):
                    value += moves[move].chances[passed] * nodes[moves[move].child[passed]].value
                if value <= least and (choose or move == node.best):
                    least, node.value, node.best = value, value, move
                move = moves[move].earlier


@njit(cache=True)
def _chosen(store: _Store) -> NDArray[np.int64]:
    """Return the nodes with a move that the best moves lead to, parents first."""
    reached, chosen = (
        np.zeros(store.ledger[0].nodes + 1, np.bool_),
        np.empty(len(store.moves), np.int64),
    )
    reached[ROOT], count = True, 0
    for level in range(len(store.levels) - 1, 0, -1):
        number = store.levels[level]
        while number:
            node = store.nodes[number]
            if reached[number] and node.best:
                chosen[count], count = number, count + 1
                for child in store.moves[node.best].child:
                    reached[child] = True
            number = node.next
    return chosen[:count]
