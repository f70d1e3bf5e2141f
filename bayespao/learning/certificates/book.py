"""The bets of a learner, placed in stages as its items arrive."""

from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.certificates.betting import Bettor, Forecast
from bayespao.learning.certificates.candidates import choose_bettors
from bayespao.learning.certificates.claims import UNSPLIT_SHARE, Bet, Claim, claims_of, unsplit_bet
from bayespao.learning.certificates.rivals import Rivals
from bayespao.learning.certificates.wealth import Rows
from bayespao.learning.goal import Goal
from bayespao.logs.counts import Counts
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.strategy import Strategy

_GROWTH = 4


def stage_share(stage: int) -> float:
    """Return the part of δ that a stage spends. With the unsplit bets' part, they sum to 1.

    Examples
    --------
    >>> [round(stage_share(stage), 3) for stage in range(5)]
    [0.65, 0.15, 0.05, 0.025, 0.015]
    """
    return 0.65 if stage == 0 else (0.35 - UNSPLIT_SHARE) / (stage * (stage + 1))


class Book:
    """Counts items by state, and picks new candidates each time their number has grown fourfold."""

    def __init__(self, rivals: Rivals, goal: Goal, epsilon: float, random_seed: int) -> None:
        """Start with no items; `epsilon` is a guess, which sets the length of the first stage."""
        self.rivals, self.goal, self.random_seed = rivals, goal, random_seed
        self.structure = rivals.lattice.structure
        self.seen: Counter[int] = Counter()
        self.n_items = self.stage = 0
        # A certificate takes several times this many items, as no bet can be bolder than 1/C.
        scale = self.structure.total_cost / max(epsilon, 1e-4 * self.structure.total_cost)
        self.next_stage = max(20, round(scale / 5)) // (2 if goal.independent else 1)
        self._placed: list[tuple[Bettor, Counter[int]]] = []  # each with the items before it

    def add(self, row: NDArray[np.int8]) -> None:
        """Take in the next item."""
        self.seen[int(self.rivals.states(row))] += 1
        self.n_items += 1
        if self.n_items >= self.next_stage:
            self._open_stage()

    def counts(self) -> Counts:
        """Return all the items."""
        states, totals = _rows(self.seen)
        patterns = (states[:, None] // self.rivals.lattice.strides + 1) % 3 - 1
        order = np.lexsort(patterns.T[::-1])
        by_block = totals[None, order].astype(np.int64)
        return Counts(self.structure.experiments, patterns[order].astype(np.int8), by_block)

    def claims(self, also: Strategy | None = None) -> list[Claim]:
        """Return the candidates' claims, and that of one more strategy, chosen in any way."""
        bets = [Bet(bettor, _rows(self.seen - before)) for bettor, before in self._placed]
        if also is not None:
            bets.append(unsplit_bet(also, self.rivals, _rows(self.seen), self.goal.delta))
        return claims_of(bets, self.rivals)

    @property
    def latest(self) -> Bettor | None:
        """The bettor on the likeliest candidate of the last stage."""
        return self._placed[-1][0] if self._placed else None

    def mean_cost(self, claim: Claim) -> float:
        """Return what the claim's strategy would have cost on the items, at most."""
        states, counts = _rows(self.seen)
        return float(claim.bets[0].bettor.dearest[states] @ counts) / self.n_items

    def _open_stage(self) -> None:
        share, seed = stage_share(self.stage), self.random_seed
        bettors = choose_bettors(
            self.rivals, self.counts(), self.goal, share=share, random_seed=seed
        )
        placed = self._placed + [(bettor, self.seen.copy()) for bettor in bettors]
        self._placed, self.stage, self.next_stage = placed, self.stage + 1, _GROWTH * self.n_items

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds the book."""
        placed = [
            {
                "strategy": x.strategy.to_record(),
                "forecast": x.forecast._asdict() | {"mixture": x.forecast.mixture.to_record()},
                "needed": x.needed,
                "before": _rows(before)._asdict(),
            }
            for x, before in self._placed
            if x.forecast
        ]
        stages = {"stage": self.stage, "next_stage": self.next_stage, "seed": self.random_seed}
        return stages | {"seen": _rows(self.seen)._asdict(), "placed": placed}

    @classmethod
    def from_record(cls, record: dict[str, Any], rivals: Rivals, goal: Goal) -> Self:
        """Rebuild the book that `to_record` described."""
        book = cls(rivals, goal, 1.0, record["seed"])
        book.seen, book.stage = _counter(**record["seen"]), record["stage"]
        book.n_items, book.next_stage = book.seen.total(), record["next_stage"]
        for x in record["placed"]:
            mixture = Mixture.from_record(x["forecast"]["mixture"])
            forecast = Forecast(**x["forecast"] | {"mixture": mixture})
            strategy = Strategy.from_record(x["strategy"], book.structure)
            bettor = Bettor(strategy, rivals, x["needed"], forecast)
            book._placed.append((bettor, _counter(**x["before"])))
        return book


def _rows(seen: Counter[int]) -> Rows:
    return Rows(np.fromiter(seen, np.int64), np.fromiter(seen.values(), float))


def _counter(states: NDArray[np.int64], counts: NDArray[np.float64]) -> Counter[int]:
    return Counter(dict(zip(map(int, states), map(int, counts), strict=True)))
