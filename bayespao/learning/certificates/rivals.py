"""All the strategies that a candidate must be compared with, indexed by their leaves and moves."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.lattice import DECIDED, Lattice
from bayespao.strategy.sweep import sets_run

MAX_EXPERIMENTS = 12

type Ints = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Rivals:
    """The strategies that keep to a lattice's moves.

    A *slot* is a place where a row's walk through a rival can end: a leaf, or a move that asks
    for a cell which the row lacks. The leaves come first, then the moves in the lattice's order.

    Attributes
    ----------
    live, moves
        As in the lattice, without the states that no rival reaches.
    leaves
        The decided states that some rival reaches.
    slot
        For each state: its slot if it is a leaf, ``-2 - i`` if it is ``live[i]``, else -1.
    first_move
        The slot of each live state's first move.
    costs, level
        The distinct costs, and for each slot the place among them of the least that a rival pays
        on a row that ends there.
    """

    lattice: Lattice
    live: Ints
    moves: NDArray[np.uint16]
    leaves: Ints
    slot: Ints
    first_move: Ints
    costs: NDArray[np.float64]
    level: Ints

    def states(self, rows: NDArray[np.int8]) -> NDArray[np.int64]:
        """Return the state of each partly observed row."""
        return (rows % 3) @ self.lattice.strides

    def within(self, states: Ints, moves: NDArray[np.uint16]) -> "Rivals | None":
        """Return the rivals that make only these moves, in these states; None if there are none."""
        allowed = np.zeros(len(self.slot), np.uint16)
        allowed[states] = moves
        kept = _viable(self.live, self.moves & allowed[self.live], self.lattice.first_stride)
        if np.array_equal(kept, self.moves):
            return self
        return _build(replace(self.lattice, live=self.live, moves=kept)) if kept[-1] else None

    def keeping(self, by_move: NDArray[np.bool_]) -> "Rivals | None":
        """Return the rivals that make only the moves marked, which are in the order of slots."""
        bits = (1 << np.arange(len(self.lattice.strides))).astype(np.uint16)
        made = self.moves[:, None] & bits != 0
        made[made.copy()] = by_move
        return self.within(self.live, made @ bits)

    def asked(self) -> NDArray[np.uint16]:
        """Return, for each state, the experiments that some rival runs after a part of it."""
        asked = np.zeros(len(self.slot), np.uint16)
        asked[self.live] = self.moves
        for width in self.lattice.strides:
            digits = asked.reshape(-1, 3, width)
            digits[:, :2] |= digits[:, 2:]
        return asked


def over_completions(values: NDArray[Any], combine: np.ufunc) -> NDArray[Any]:
    """Return, for each state, the values of the complete rows that agree with it, combined."""
    for width in 3 ** np.arange(len(values).bit_length() - 1):  # a binary digit turns ternary
        known = values.reshape(-1, 2, width)
        values = np.concatenate([known, combine(known[:, :1], known[:, 1:])], axis=1).ravel()
    return values


@lru_cache(maxsize=4)
def rivals_of(lattice: Lattice) -> Rivals:
    """Return the rivals of a lattice."""
    return _build(lattice)


def _build(lattice: Lattice) -> Rivals:
    costs, level = np.unique(lattice.set_costs, return_inverse=True)
    floor = level.astype(np.int32)[sets_run(len(lattice.strides))]
    reached = _reached(lattice.live, lattice.moves, lattice.first_stride, len(floor))
    kept = reached[lattice.live]
    live, moves = lattice.live[kept], lattice.moves[kept]
    leaves = np.flatnonzero(reached & (lattice.sure & DECIDED != 0)).astype(np.int32)

    slot = np.full(len(floor), -1, np.int32)
    slot[leaves], slot[live] = np.arange(len(leaves)), -2 - np.arange(len(live))
    starts = len(leaves) + np.cumulative_sum(np.bitwise_count(moves), include_initial=True)
    levels = np.empty(starts[-1], np.int32)
    levels[: len(leaves)] = floor[leaves]
    _cheapest_ends(live, moves, lattice.first_stride, floor, levels[len(leaves) :])
    return Rivals(lattice, live, moves, leaves, slot, starts.astype(np.int32), costs, levels)


@njit(cache=True)
def _viable(live: Ints, moves: NDArray[np.uint16], first_stride: Ints) -> NDArray[np.uint16]:
    """Strike, in place, the moves that can lead to a state with no move."""
    stuck = np.zeros(live[-1] + 1, np.bool_)
    for i, state in enumerate(live):
        left = np.int64(moves[i])
        while left:
            if stuck[state - first_stride[left]] or stuck[state - 2 * first_stride[left]]:
                moves[i] &= ~(left & -left)
            left &= left - 1
        stuck[state] = moves[i] == 0
    return moves


@njit(cache=True)
def _reached(
    live: Ints, moves: NDArray[np.uint16], first_stride: Ints, size: int
) -> NDArray[np.bool_]:
    reached = np.zeros(size, np.bool_)
    reached[-1] = True
    for i in range(len(live) - 1, -1, -1):
        state, left = live[i], np.int64(moves[i])
        while left and reached[state]:
            reached[state - first_stride[left]] = reached[state - 2 * first_stride[left]] = True
            left &= left - 1
    return reached


@njit(cache=True)
def _cheapest_ends(
    live: Ints, moves: NDArray[np.uint16], first_stride: Ints, floor: Ints, by_move: Ints
) -> None:
    """Find the level of the cheapest leaf under each move."""
    move = 0
    for i in range(len(live)):
        state, left, least = live[i], np.int64(moves[i]), len(floor)
        while left:
            stride = first_stride[left]
            by_move[move] = min(floor[state - stride], floor[state - 2 * stride])
            least = min(least, by_move[move])
            move += 1
            left &= left - 1
        floor[state] = least
