"""From the wealth of several bettors to a bound on one strategy's regret."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayespao.inference.population import Population
from bayespao.learning.certificates.betting import Bettor
from bayespao.learning.certificates.rivals import Rivals
from bayespao.learning.certificates.wealth import Rows
from bayespao.learning.goal import Goal
from bayespao.strategy.lattice import Floats
from bayespao.strategy.strategy import Strategy

# The share of δ that is spread over all strategies before any item is seen.
UNSPLIT_SHARE = 0.05
# With none certified, a tighter bound is worth this much of ε in estimated cost.
_TIE = 0.25


class Bet(NamedTuple):
    """A bettor, and the items that it has bet on."""

    bettor: Bettor
    rows: Rows


class Choice(NamedTuple):
    """A strategy, its regret bound and its ε, with anything more that the user should know."""

    strategy: Strategy
    bound: float
    epsilon: float
    remark: str = ""


@dataclass(frozen=True, eq=False)
class Claim:
    """All the bets on one strategy. They add up, so it holds once they reach their need jointly.

    Attributes
    ----------
    rivals
        Those still to beat. Any others were beaten at an ε of `floor`, so no less can be claimed.
    ceiling
        A bound that is already proved.
    """

    rivals: Rivals
    bets: list[Bet]
    floor: float = 0.0
    ceiling: float = math.inf

    @property
    def strategy(self) -> Strategy:
        """The strategy that they are on."""
        return self.bets[0].bettor.strategy

    def evidence(self, epsilon: float, *, by_move: bool = False) -> Floats:
        """Return the wealth over what is needed: from 1, the rivals are beaten at this ε."""
        total = np.zeros(1)
        for bettor, rows in self.bets:
            total = total + bettor.evidence(rows, epsilon, self.rivals, by_move=by_move)
        return total

    def margin(self, epsilon: float) -> float:
        """Return the log of the evidence: from 0, the regret is at most ε."""
        if epsilon >= self.ceiling:
            return math.inf
        evidence = float(self.evidence(epsilon)[0]) if epsilon >= self.floor else 0.0
        return math.log(evidence) if evidence else -math.inf

    def bound(self, guess: float, precision: float = 0.02) -> float:
        """Return the least ε that holds, to this relative precision; at most `guess` if it does."""
        most = min(self.bets[0].bettor.largest_loss, self.ceiling)
        return _least_holding(self.margin, guess, min(self.floor, most), most, precision)


def claims_of(bets: Iterable[Bet], rivals: Rivals) -> list[Claim]:
    """Group bets by strategy. Two that cost the same on every item count as one."""
    claims: dict[bytes, Claim] = {}
    for bet in bets:
        claims.setdefault(bet.bettor.costs.tobytes(), Claim(rivals, [])).bets.append(bet)
    return list(claims.values())


def unsplit_bet(strategy: Strategy, rivals: Rivals, rows: Rows, delta: float) -> Bet:
    """Return the bet that lets the rows which chose a strategy certify it too.

    Its part of δ is the chance of writing its tree by picking each move at random.
    """
    lattice, table = rivals.lattice, strategy.full_table
    assert table is not None
    surprise, stack = 0.0, [(0, len(lattice.sure) - 1, 0)] if len(table.child) else []
    while stack:
        node, state, ran = stack.pop()
        allowed = int(lattice.sure[state]) & ~ran & len(lattice.outcomes) - 1
        surprise += math.log(allowed.bit_count())
        e = int(table.experiment[node])
        for outcome, child in enumerate(table.child[node].tolist()):
            if child >= 0:
                stack.append((child, state - (2 - outcome) * 3**e, ran | 1 << e))
    needed = surprise - math.log(delta * UNSPLIT_SHARE)
    return Bet(Bettor(strategy, rivals, needed), rows)


def best_claim(claims: list[Claim], population: Population, goal: Goal) -> Choice:
    """Return the strategy to use.

    That is the certified one of least estimated cost. If there is none, it is the one with the
    least bound among those that are estimated to be about the cheapest.
    """
    costs = {claim: float(claim.strategy.expected_cost(population.mixture)) for claim in claims}
    ranked = sorted(claims, key=costs.__getitem__)
    epsilons = {claim: goal.tolerance(costs[claim]) for claim in claims}
    for claim in ranked:
        if claim.margin(epsilons[claim]) >= 0:
            return Choice(claim.strategy, claim.bound(epsilons[claim]), epsilons[claim])
    best = ranked[0]
    bound, affordable = best.bound(2 * epsilons[best]), costs[best] + _TIE * epsilons[best]
    for claim in ranked[1:]:
        if costs[claim] <= affordable and claim.margin(0.9 * bound) >= 0:
            best, bound = claim, claim.bound(0.9 * bound)
    return Choice(best.strategy, bound, epsilons[best])


def _least_holding(
    margin: Callable[[float], float], guess: float, low: float, high: float, precision: float
) -> float:
    """Return a point where `margin` is at least 0, just above one where it is not.

    It holds at `high`. The search is by false position, on a scale that makes it nearly straight.
    """
    at_low, at_high, negligible = -math.inf, math.inf, min(0.01 * guess, 1e-3 * high)
    point = guess if 0 < guess < high else (low + high) / 2
    for _ in range(40):
        if point != guess and (high - low <= precision * high or high <= negligible):
            break
        value = margin(point)
        if value >= 0:
            high, at_high = point, math.asinh(value / 4)
        else:
            low, at_low = point, math.asinh(value / 4)
        if low == 0:
            point = high * max(math.exp(-at_high) * (1 - precision), 0.1)
        elif at_high == math.inf:
            point = min(low * min(math.exp(-at_low) * (1 + precision), 4), (low + high) / 2)
        else:
            share = 0.5 if at_low == -math.inf else at_low / (at_low - at_high)
            point = low * (high / low) ** min(max(share, 0.1), 0.9)
            point *= 1 - precision / 4 if value >= 0 else 1 + precision / 4
        point = min(point, high * (1 - precision / 4))
    return high
