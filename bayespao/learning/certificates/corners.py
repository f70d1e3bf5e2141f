"""What a box of independent rates says about a small structure.

Every strategy's cost is multilinear in the rates, so the most by which one strategy beats another,
over a box, is at a corner. That gives a bound on regret, and rules out moves that are never best.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.learning.certificates.box import Box, Floats
from bayespao.learning.certificates.rivals import Ints, Rivals, over_completions, rivals_of
from bayespao.strategy.lattice import DECIDED, Lattice
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.sweep import sets_run


class Corners(NamedTuple):
    """A box's corners, the optimum at each, and the rivals that may be optimal inside it."""

    rates: Floats
    optima: Floats
    rivals: Rivals

    def regret_bound(self, strategy: Strategy) -> float:
        """Return the strategy's greatest regret over the box."""
        regret = float((strategy.expected_costs(self.rates) - self.optima).max())
        return regret if regret > 1e-13 * self.optima.max() else 0.0  # the rest is rounding


@lru_cache(maxsize=4)
def useful_rivals(lattice: Lattice) -> Rivals:
    """Return the rivals that run only what can change the verdict, or unlock what can.

    Under independence the other experiments say nothing, so one of these rivals is optimal.
    """
    structure, rows = lattice.structure, np.arange(len(lattice.outcomes))
    verdicts = lattice.sure[lattice.outcomes @ lattice.strides] & DECIDED
    useful = np.zeros(len(rows), np.uint16)
    for name, e in structure.index.items():
        needs = sum(1 << structure.index[x] for x in structure.prerequisites_first([name]))
        useful[verdicts != verdicts[rows ^ 1 << e]] |= needs
    useful = over_completions(useful, np.bitwise_or)
    return rivals_of(lattice.with_moves(lattice.moves & useful[lattice.live]))


def corners_of(rivals: Rivals, box: Box, estimate: Floats) -> Corners:
    """Solve each corner, and drop the moves that the best move at `estimate` beats at them all."""
    lattice, moves = rivals.lattice, rivals.moves.copy()
    ran = sets_run(len(estimate))[rivals.live]
    optima = _solve(rivals.live, moves, ran, rivals.slot, lattice.set_costs, *box, estimate)
    left = rivals.within(rivals.live, moves) or rivals
    return Corners(np.where(lattice.outcomes, box.high, box.low), optima, left)


@njit(cache=True)
def _solve(
    live: Ints,
    moves: NDArray[np.uint16],
    ran: Ints,
    slot: Ints,
    set_costs: Floats,
    low: Floats,
    high: Floats,
    estimate: Floats,
) -> Floats:
    """Return the optimum at each corner, and strike the beaten moves from `moves`.

    The cost still to pay in a state depends only on the rates of the experiments not yet run, so a
    state holds a value for each corner of those: 4ⁿ values in all, not 2ⁿ·3ⁿ.
    """
    n = len(low)
    start = np.zeros(len(live) + 1, np.int64)
    start[0] = 1 << n  # the values before this stay 0, for decided states
    for i in range(len(live)):
        size = 1
        for e in range(n):
            size <<= 1 - (ran[i] >> e & 1)
        start[i + 1] = start[i] + size
    best, own = np.zeros(start[-1]), np.zeros(start[-1])  # optimal, and by the estimate's choices
    expected, by_move = np.zeros(len(live) + 1), np.empty((n + 1, 1 << n))
    for i in range(len(live)):
        size, place, expected[i] = start[i + 1] - start[i], 0, np.inf
        here, mine = best[start[i] : start[i + 1]], own[start[i] : start[i + 1]]
        here[:] = np.inf
        for e in range(n):
            if moves[i] >> e & 1:
                price = set_costs[ran[i] | 1 << e] - set_costs[ran[i]]
                failed = max(-2 - slot[live[i] - 2 * 3**e], -1)
                passed = max(-2 - slot[live[i] - 3**e], -1)
                under = start[failed] * (failed >= 0), start[passed] * (passed >= 0)
                _step(by_move[e, :size], best, under, price, place, low[e], high[e])
                for corner in range(size):
                    here[corner] = min(here[corner], by_move[e, corner])
                value = (
                    price + estimate[e] * expected[passed] + (1 - estimate[e]) * expected[failed]
                )
                if value < expected[i]:
                    expected[i] = value
                    _step(mine, own, under, price, place, low[e], high[e])
            place += 1 - (ran[i] >> e & 1)
        for e in range(n):
            beaten, corner = moves[i] >> e & 1, 0
            while beaten and corner < size:
                beaten, corner = by_move[e, corner] > mine[corner] * (1 + 1e-9), corner + 1
            moves[i] &= ~(beaten << e)
    return best[start[-2] : start[-1]].copy()


@njit(cache=True)
def _step(
    out: Floats,
    values: Floats,
    under: tuple[int, int],
    price: float,
    place: int,
    low: float,
    high: float,
) -> None:
    """Fill in a move's cost at each corner; its experiment's rate is this bit of the corner."""
    below = (1 << place) - 1
    for corner in range(len(out) // 2):
        failed, passed = values[under[0] + corner], values[under[1] + corner]
        at = (corner & ~below) << 1 | corner & below
        out[at] = price + low * passed + (1 - low) * failed
        out[at + below + 1] = price + high * passed + (1 - high) * failed
