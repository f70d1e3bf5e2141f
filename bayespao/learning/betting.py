"""The evidence that a candidate's regret is at most ε, whatever the dependence.

On each item a bettor multiplies its wealth by ``1 - λ(d - ε)``, where d is the candidate's cost
less a rival's. Against the true optimum, and if the regret is ε or more, no bettor can expect to
gain. The evidence is the least wealth over all rivals; the manual's page on guarantees proves it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.learning.rivals import Ints, Rivals, over_completions
from bayespao.strategy.lattice import Floats, minimise
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.strategy import Strategy

# The bet of rank j has λ = _RISK / _STEP**j over the candidate's largest loss to any rival, so that
# at rank 0 no item takes more than _RISK of the wealth. A tamer rival allows ranks below 0.
_RISK, _STEP = 0.97, 2**0.5
# The share of wealth put on the rank that a forecast favours, and on each of its neighbours.
_FAVOURED, _BESIDE = 0.6, 0.1


class Rows(NamedTuple):
    """Items, as distinct states of the lattice and the number in each."""

    states: NDArray[np.int64]
    counts: Floats


class Forecast(NamedTuple):
    """What a bettor expects, before it sees the items: their distribution and number, and ε."""

    mixture: Mixture
    n_items: float
    epsilon: float


@dataclass(frozen=True, eq=False)
class Bettor:
    """A way of betting on one strategy, fixed before the items that it bets on.

    Attributes
    ----------
    needed
        The log wealth that it must reach: minus the log of its part of δ.
    forecast
        What it expects, from which it sizes its bets.
    """

    strategy: Strategy
    rivals: Rivals
    needed: float
    forecast: Forecast | None = None

    @cached_property
    def costs(self) -> Floats:
        """What the strategy costs on each complete row."""
        return self.strategy.costs(self.rivals.lattice.outcomes)

    @cached_property
    def dearest(self) -> Floats:
        """The most that the strategy can cost in each state."""
        return over_completions(self.costs, np.maximum)

    @cached_property
    def largest_loss(self) -> float:
        """The most that it can cost above any rival on one item, and so a bound on its regret."""
        return float(_losses(self.dearest, self.rivals).max())

    @cached_property
    def _favoured(self) -> NDArray[np.int8] | None:
        """For each leaf, the rank that would give the least bound, if the forecast came true."""
        if self.forecast is None or not 0 < self.forecast.epsilon < self.largest_loss:
            return None
        (mixture, n_items, epsilon), lattice = self.forecast, self.rivals.lattice
        complete = self.rivals.states(lattice.outcomes)
        rows = Rows(complete, n_items * lattice.masses(mixture.weights, mixture.rates)[complete])
        ranks, _, least = self._least_logs(self.rivals, rows, epsilon)
        spare = np.where(least < np.inf, least - self.needed, -np.inf) * _STEP**ranks
        favoured = np.zeros(len(self.dearest), np.int8)
        favoured[self.rivals.leaves] = ranks[spare.argmax(axis=1)]
        return favoured

    def log_wealth(self, rows: Rows, epsilon: float, rivals: Rivals) -> float:
        """Return a floor on the log of its wealth against any rival that could win by over ε.

        `rivals` are its own, or some of them.
        """
        contested = _losses(self.dearest, rivals) > epsilon
        if not contested.any():
            return math.inf
        if epsilon == 0 or not rows.counts.any():
            return -math.inf
        ranks, boldest, least = self._least_logs(rivals, rows, epsilon)
        favoured = None if self._favoured is None else self._favoured[rivals.leaves][contested]
        return _least_mixture(least[contested], ranks, boldest[contested], favoured)

    def _least_logs(
        self, rivals: Rivals, rows: Rows, epsilon: float
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
        """Return some ranks, each leaf's boldest safe rank, and the least log wealth by both.

        That is the least over the rivals that have the leaf, and no leaf unsafe at the rank.
        """
        losses = np.maximum(_losses(self.dearest, rivals), min(epsilon, self.largest_loss))
        boldest = np.ceil(_rank(losses / self.largest_loss) - 1e-9).astype(np.int64)
        # From a rival that it ties with, a bet of this rank gains one nat in all. Only the ranks
        # that can matter are added up; leaving out the others lowers the floor.
        timid = float(_rank(_RISK * rows.counts.sum() * epsilon / self.largest_loss))
        first = max(boldest.min(), min(0, math.floor(timid - _rank(4 * max(self.needed, 4)))))
        last = max(4, math.ceil(timid))
        ranks = np.r_[first : min(last, first + 11) + 1, max(first + 12, last - 15) : last + 1]
        order = np.argsort(self.dearest[rows.states])
        states, counts = rows.states[order], rows.counts[order]
        gains = _log_gains(
            states, counts, self.dearest[states], _RISK / self.largest_loss / _STEP**ranks, epsilon,
            rivals.slot, rivals.moves, rivals.first_move, rivals.costs, rivals.level,
            rivals.lattice.strides,
        )  # fmt: skip
        gains[: len(boldest)][ranks < boldest[:, None]] = np.inf
        through = _through(
            gains, rivals.leaves, rivals.live, rivals.moves, rivals.lattice.first_stride
        )
        return ranks, boldest, through


def _rank(ratio: Floats | float) -> Floats:
    return np.log(ratio) / math.log(_STEP)


def _losses(dearest: Floats, rivals: Rivals) -> Floats:
    """Return the most that a strategy can cost above a rival, on an item at each of its leaves."""
    losses = dearest[rivals.leaves] - rivals.costs[rivals.level[: len(rivals.leaves)]]
    return np.where(losses > 1e-13 * dearest[-1], losses, 0.0)  # the rest is rounding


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
                    lost = min(size * (paid[row] - costs[k]), _RISK)
                    logs[k, j] = math.log1p(size * epsilon - lost)
            for j in range(len(sizes)):
                gains[at, j] += counts[row] * logs[k, j]
    return gains


@njit(cache=True)
def _through(
    gains: Floats, leaves: Ints, live: Ints, moves: NDArray[np.uint16], first_stride: Ints
) -> Floats:
    """Return, for each leaf and column, the least sum of gains over rivals that have the leaf."""
    under, around = np.empty(live[-1] + 1), np.empty(live[-1] + 1)
    through = np.empty((len(leaves), gains.shape[1]))
    for j in range(gains.shape[1]):
        charges = gains[len(leaves) :, j].copy()
        for t, leaf in enumerate(leaves):
            under[leaf] = gains[t, j]
        minimise(live, moves, first_stride, under, charges)
        around[:], move = np.inf, len(charges)
        around[-1] = 0.0
        for i in range(len(live) - 1, -1, -1):
            state, left = live[i], np.int64(moves[i])
            while left:
                left, move = left & left - 1, move - 1
            left, charge = np.int64(moves[i]), move
            while left and around[state] < np.inf:
                passed, failed = state - first_stride[left], state - 2 * first_stride[left]
                above = around[state] + charges[charge]
                around[passed] = min(around[passed], above + under[failed])
                around[failed] = min(around[failed], above + under[passed])
                left, charge = left & left - 1, charge + 1
        for t, leaf in enumerate(leaves):
            through[t, j] = around[leaf] + under[leaf]
    return through


@njit(cache=True)
def _least_mixture(
    logs: Floats,
    ranks: NDArray[np.int64],
    boldest: NDArray[np.int64],
    favoured: NDArray[np.int8] | None,
) -> float:
    """Return the log of the least, over leaves, of the wealth spread over their safe ranks."""
    least, shares = np.inf, np.empty(len(ranks))
    for t in range(len(logs)):
        top = -np.inf
        for j, rank in enumerate(ranks):
            below = rank - boldest[t]
            shares[j] = 2 / ((below + 2) * (below + 3)) if below >= 0 else 0.0
            if favoured is not None and below >= 0:
                away = abs(rank - favoured[t])
                shares[j] *= 1 - _FAVOURED - 2 * _BESIDE
                shares[j] += _FAVOURED * (away == 0) + _BESIDE * (away == 1)
            if shares[j]:
                top = max(top, logs[t, j])
        if top < np.inf:  # or no rival has its largest loss at this leaf
            total = 0.0
            for j in range(len(ranks)):
                if shares[j]:
                    total += shares[j] * math.exp(logs[t, j] - top)
            least = min(least, top + math.log(total) if total else -np.inf)
    return least
