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
from numpy.typing import NDArray

from bayespao.learning.certificates.rivals import Rivals, over_completions
from bayespao.learning.certificates.wealth import RISK, Rows, least_log_wealth
from bayespao.strategy.lattice import Floats
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.strategy import Strategy

# The bet of rank j has λ = RISK / _STEP**j over the candidate's largest loss to any rival, so that
# at rank 0 no item takes more than RISK of the wealth. A tamer rival allows ranks below 0.
_STEP = 2**0.5
# The share of wealth put on the rank that a forecast favours, and on each of its neighbours.
_FAVOURED, _BESIDE = 0.6, 0.1


type Ranks = NDArray[np.int64]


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
        return float(self._losses(self.rivals).max())

    @cached_property
    def _favoured(self) -> NDArray[np.int8] | None:
        """For each leaf, the rank that would give the least bound, if the forecast came true."""
        if self.forecast is None or not (
            1e-9 * self.largest_loss < self.forecast.epsilon < self.largest_loss
        ):
            return None
        (mixture, n_items, epsilon), lattice = self.forecast, self.rivals.lattice
        complete = self.rivals.states(lattice.outcomes)
        rows = Rows(complete, n_items * lattice.masses(mixture.weights, mixture.rates)[complete])
        ranks, _, least = self._least_logs(self.rivals, rows, epsilon)
        least = least[: len(self.rivals.leaves)]
        spare = np.where(least < np.inf, least - self.needed, -np.inf) * _STEP**ranks
        favoured = np.zeros(len(self.dearest), np.int8)
        favoured[self.rivals.leaves] = ranks[spare.argmax(axis=1)]
        return favoured

    def evidence(self, rows: Rows, epsilon: float, rivals: Rivals, *, by_move: bool) -> Floats:
        """Return a floor on its wealth over its need, against any rival that could win by over ε.

        `rivals` are its own, or some of them. The result has one value, or one for the rivals
        that make each move.
        """
        n_leaves, (contested,) = len(rivals.leaves), np.nonzero(self._losses(rivals) > epsilon)
        size = len(rivals.level) - n_leaves if by_move else 1
        if not contested.size or epsilon == 0 or not rows.counts.any():
            return np.full(size, 0.0 if contested.size else np.inf)
        ranks, boldest, least = self._least_logs(rivals, rows, epsilon)
        # The shares depend on a rival only through the leaf at which it can win most.
        favoured = None if self._favoured is None else self._favoured[rivals.leaves[contested]]
        shares = _shares(ranks, boldest[contested], favoured)
        wealth = np.exp(np.clip(least[contested] - self.needed, -700, 300))
        by_leaf = (shares * wealth).sum(axis=1)
        if not by_move or by_leaf.min() >= 1:
            return np.full(size, by_leaf.min())
        moves = np.exp(np.clip(least[n_leaves:] - self.needed, -700, 300))
        floors, (unbeaten,) = np.full(size, np.inf), np.nonzero(by_leaf < 1)
        kinds = 256 * boldest[contested[unbeaten]] + (0 if favoured is None else favoured[unbeaten])
        for kind in np.unique(kinds):
            alike = unbeaten[kinds == kind]
            floors = np.minimum(floors, np.maximum(moves, wealth[alike].min(0)) @ shares[alike[0]])
        return np.minimum(floors, 1.0)

    def _losses(self, rivals: Rivals) -> Floats:
        """Return the most that the strategy can cost above a rival, at each of their leaves."""
        losses = self.dearest[rivals.leaves] - rivals.costs[rivals.level[: len(rivals.leaves)]]
        return np.where(losses > 1e-13 * self.dearest[-1], losses, 0.0)  # the rest is rounding

    def _least_logs(
        self, rivals: Rivals, rows: Rows, epsilon: float
    ) -> tuple[Ranks, Ranks, Floats]:
        """Return some ranks, each leaf's boldest safe rank, and the least log wealth by slot."""
        losses = np.maximum(self._losses(rivals), min(epsilon, self.largest_loss))
        boldest = np.ceil(_rank(losses / self.largest_loss) - 1e-9).astype(np.int64)
        # From a rival that it ties with, a bet of this rank gains one nat in all. Only the ranks
        # that can matter are added up; leaving out the others lowers the floor.
        timid = float(_rank(RISK * rows.counts.sum() * epsilon / self.largest_loss))
        first = max(int(boldest.min()), min(0, math.floor(timid - _rank(4 * max(self.needed, 4)))))
        last = max(4, math.ceil(timid))
        ranks = np.r_[first : min(last, first + 11) + 1, max(first + 12, last - 15) : last + 1]
        sizes, unsafe = RISK / self.largest_loss / _STEP**ranks, ranks < boldest[:, None]
        return ranks, boldest, least_log_wealth(rivals, rows, self.dearest, sizes, epsilon, unsafe)


def _rank(ratio: Floats | float) -> Floats:
    return np.log(ratio) / math.log(_STEP)


def _shares(ranks: Ranks, boldest: Ranks, favoured: NDArray[np.int8] | None) -> Floats:
    """Return each leaf's share of wealth on each rank. Over all ranks they sum to at most 1."""
    below = ranks - boldest[:, None]
    shares = 2 / ((abs(below) + 2) * (abs(below) + 3))
    if favoured is not None:
        away = abs(ranks - favoured[:, None])
        shares *= 1 - _FAVOURED - 2 * _BESIDE
        shares += _FAVOURED * (away == 0) + _BESIDE * (away == 1)
    return shares * (below >= 0)
