"""The least wealth of one bet over all rivals, by the recursion over partial outcomes.

Log wealth is a sum over the slots in which rows end, so its least value is a least sum over trees.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.learning.certificates.rivals import Ints, Rivals
from bayespao.strategy.lattice import Floats, minimise

RISK = 0.97  # the most of its wealth that a bettor can lose on one item


class Rows(NamedTuple):
    """Items, as distinct states of the lattice and the number in each."""

    states: NDArray[np.int64]
    counts: Floats


def least_log_wealth(
    rivals: Rivals,
    rows: Rows,
    dearest: Floats,
    sizes: Floats,
    epsilon: float,
    unsafe: NDArray[np.bool_],
) -> Floats:
    """Return, by slot and bet size, the least log wealth against the rivals that have the slot.

    `dearest` is the most that the candidate can cost in each state. A rival counts for a size only
    if none of its leaves is `unsafe` at that size.
    """
    order = np.argsort(dearest[rows.states])
    states, counts = rows.states[order], rows.counts[order]
    gains = _log_gains(
        states, counts, dearest[states], sizes, epsilon, rivals.slot, rivals.moves,
        rivals.first_move, rivals.costs, rivals.level, rivals.lattice.strides,
    )  # fmt: skip
    gains[: len(unsafe)][unsafe] = np.inf
    by_size = np.ascontiguousarray(gains.T)
    for column in by_size:
        _through(column, rivals.leaves, rivals.live, rivals.moves, rivals.lattice.first_stride)
    return by_size.T


@njit(cache=True)
def _log_gains(
    states: NDArray[np.int64],
    counts: Floats,
    paid: Floats,
    sizes: Floats,
    epsilon: float,
    slot: Ints,
    moves: NDArray[np.uint16],
    first_move: Ints,
    costs: Floats,
    level: Ints,
    strides: NDArray[np.int64],
) -> Floats:
    """Return, by slot and λ, the sum of the least log factors of the rows that end in the slot.

    `paid` is the most that the candidate can have paid on each row, in ascending order.
    """
    gains = np.zeros((len(level), len(sizes)))
    logs, logs_for = np.empty((len(costs), len(sizes))), np.full(len(costs), -1.0)
    parts, ends = np.empty(1 << len(strides), np.int64), np.empty(len(level), np.int64)
    for row in range(len(states)):
        parts[0], n_parts, missing, n_ends = len(slot) - 1, 1, 0, 0
        for e in range(len(strides)):  # list the states that show a part of the row
            digit = states[row] // strides[e] % 3
            if digit == 2:
                missing |= 1 << e
                continue
            for i in range(n_parts):
                parts[n_parts + i] = parts[i] - (2 - digit) * strides[e]
            n_parts *= 2
        for at in slot[parts[:n_parts]]:
            if at >= 0:
                ends[n_ends], n_ends = at, n_ends + 1
            elif missing and at < -1:
                left, move = np.int64(moves[-2 - at]), first_move[-2 - at]
                while left & missing:
                    if left & -left & missing:
                        ends[n_ends], n_ends = move, n_ends + 1
                    left, move = left & left - 1, move + 1
        for at in ends[:n_ends]:
            k = level[at]
            if logs_for[k] != paid[row]:
                logs_for[k] = paid[row]
                for j, size in enumerate(sizes):
                    lost = min(size * (paid[row] - costs[k]), RISK)
                    logs[k, j] = math.log1p(size * epsilon - lost)
            for j in range(len(sizes)):
                gains[at, j] += counts[row] * logs[k, j]
    return gains


@njit(cache=True)
def _through(
    gains: Floats, leaves: Ints, live: Ints, moves: NDArray[np.uint16], first_stride: Ints
) -> None:
    """Replace each slot's gain with the least sum of gains over the rivals that have the slot."""
    under, around = np.empty(live[-1] + 1), np.full(live[-1] + 1, np.inf)
    for t, leaf in enumerate(leaves):
        under[leaf] = gains[t]
    minimise(live, moves, first_stride, under, gains[len(leaves) :])
    around[-1], end = 0.0, len(gains)
    for i in range(len(live) - 1, -1, -1):
        state, left = live[i], np.int64(moves[i])
        while left:
            left, end = left & left - 1, end - 1
        left, move = np.int64(moves[i]), end
        while left:
            passed, failed = state - first_stride[left], state - 2 * first_stride[left]
            above = around[state] + gains[move]
            around[passed] = min(around[passed], above + under[failed])
            around[failed] = min(around[failed], above + under[passed])
            gains[move] = above + under[failed] + under[passed]
            left, move = left & left - 1, move + 1
    for t, leaf in enumerate(leaves):
        gains[t] += around[leaf]
