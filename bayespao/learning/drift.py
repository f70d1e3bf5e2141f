"""Watching a certified strategy for signs that its certificate has gone stale.

Three tests share one false-alarm rate. Two look for a changed pass rate: among the experiments that
the strategy runs, and among all experiments on the few items that are audited, that is, run in
full. Both need a past to compare with. The third does not: it bets that a challenger beats the
strategy by more than the certificate allows. The manual's page on live experiments has the proofs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.changes import ChangeTest, outcome_counts
from bayespao.learning.course import Assessment, Lesson, run_everything
from bayespao.logs.counts import NOT_RUN
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

PLAIN_BLOCK, AUDIT_BLOCK = 32, 4  # items between looks
MAX_PAIRED = 20  # audits follow every pair of experiments where there are at most this many
FIRST_REVIEW = 64  # a challenger is sought after this many items, then at each quadrupling
DUEL_ITEMS = 256
STAKES = np.array([0.9, 0.5, 0.2])  # the most of its wealth that each bet can lose on one item


class _Rates:
    """The pass rates of the experiments, and how often given pairs agree, tested for a change."""

    def __init__(self, names: tuple[str, ...], block: int, level: float, *, paired: bool) -> None:
        self._names, self._block_cells = names, block * len(names)
        self._pairs = np.array([*combinations(range(len(names) * paired), 2)], int).reshape(-1, 2)
        self._test = ChangeTest(len(names) + len(self._pairs), level)
        self._cells = b""

    def add(self, row: NDArray[np.int8]) -> str | None:
        self._cells += row.tobytes()
        if len(self._cells) < self._block_cells:
            return None
        cells, self._cells = bytearray(self._cells), b""
        rows = np.frombuffer(cells, np.int8).reshape(-1, len(row))
        if len(self._pairs):
            first, second = rows[:, self._pairs[:, 0]], rows[:, self._pairs[:, 1]]
            agree = np.where(np.minimum(first, second) == NOT_RUN, NOT_RUN, first == second)
            rows = np.ascontiguousarray(np.hstack([rows, agree]), np.int8)
        stream = self._test.add(outcome_counts(rows))
        if stream is None:
            return None
        if stream < len(self._names):
            return f"the pass rate of {self._names[stream]!r} changed"
        one, other = (self._names[i] for i in self._pairs[stream - len(self._names)])
        return f"how often {one!r} agrees with {other!r} changed"

    def to_record(self) -> dict[str, Any]:
        return {"cells": np.frombuffer(self._cells, np.int8), "test": self._test.to_record()}

    def restore(self, record: dict[str, Any]) -> None:
        self._cells = record["cells"].tobytes()
        self._test.restore(record["test"])


@dataclass
class _Duel:
    """Bets on a challenger, on the items from number `first`, which had no part in choosing it."""

    challenger: Strategy
    first: int
    goal: float
    wealth: NDArray[np.float64] = field(default_factory=lambda: np.ones(len(STAKES)))


class Watch:
    """Runs a certified strategy and says when to withdraw its certificate.

    Parameters
    ----------
    level
        The chance of ever withdrawing a true certificate while the population stays the same.
    audit
        What the routine audits may cost, as a share of what the other items have cost.
    estimate
        Returns the distribution of outcomes that the items so far point to.
    """

    def __init__(
        self,
        certificate: Assessment,
        *,
        level: float,
        audit: float,
        estimate: Callable[[], Mixture],
        random_seed: int,
    ) -> None:
        self._certificate, self._level, self._audit = certificate, level, audit
        self._estimate, self._seed = estimate, random_seed
        self._structure = cast(Structure, certificate.strategy.structure)
        self._plain_lesson = Lesson(certificate.strategy)
        self._audit_lesson = Lesson(certificate.strategy, run_everything)
        names = self._structure.experiments
        self._plain = _Rates(names, PLAIN_BLOCK, level / 3, paired=False)
        self._audited = _Rates(names, AUDIT_BLOCK, level / 3, paired=len(names) <= MAX_PAIRED)
        self._duel: _Duel | None = None
        self._issued = self._seen = self._reviews = 0
        self._credit, self._due = 0.0, self._next_due()

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        self._issued += 1
        if self._duel and self._issued <= self._duel.first + DUEL_ITEMS:
            return self._audit_lesson
        if self._credit < self._due:
            return self._plain_lesson
        self._credit -= self._structure.total_cost
        self._due = self._next_due()
        return self._audit_lesson

    def observe(self, row: NDArray[np.int8], cost: float, audited: bool) -> str | None:
        """Take in the next item in order of arrival; return why to withdraw, if that is due."""
        self._seen += 1
        if audited:
            alarm = self._audited.add(row) or self._bet(row)
        else:
            self._credit += self._audit * cost
            alarm = self._plain.add(row)
        if self._seen >= FIRST_REVIEW << 2 * self._reviews and not alarm:
            self._review()
        return alarm

    def _next_due(self) -> float:
        """Return the credit at which to audit: random, so as not to follow a cycle of the items."""
        jitter = np.random.default_rng([self._seed, self._issued]).uniform(1, 2)
        return self._structure.total_cost * jitter

    def _review(self) -> None:
        """Start a duel if the data now favour another strategy by more than ε."""
        self._reviews += 1
        if self._duel:
            return
        mixture, held = self._estimate(), self._certificate
        challenger = optimize(self._structure, mixture)
        if held.strategy.expected_cost(mixture) - challenger.expected_cost(mixture) > held.epsilon:
            goal = 3 * self._reviews * (self._reviews + 1) / self._level
            self._duel = _Duel(challenger, self._issued, goal)

    def _bet(self, row: NDArray[np.int8]) -> str | None:
        duel, held, most = self._duel, self._certificate, self._structure.total_cost
        if duel is None or self._seen <= duel.first:
            return None
        # A strategy that asks for a missing cell gets the cost that is least in favour of an alarm.
        ours = np.nan_to_num(held.strategy.costs(row[None])[0], nan=0.0)
        theirs = np.nan_to_num(duel.challenger.costs(row[None])[0], nan=most)
        gain = (ours - theirs - held.regret_bound) / (most + held.regret_bound)
        duel.wealth = duel.wealth * (1 + STAKES * gain)
        if duel.wealth.mean() >= duel.goal:
            return "another strategy became cheaper by more than the bound"
        if duel.wealth.mean() < 0.5 or self._seen >= duel.first + DUEL_ITEMS:
            self._duel = None
        return None

    def to_record(self) -> dict[str, Any]:
        """Return what `restore` needs."""
        duel = self._duel
        return {
            "counters": [self._issued, self._seen, self._reviews],
            "credit": [self._credit, self._due],
            "plain": self._plain.to_record(),
            "audited": self._audited.to_record(),
            "duel": duel and vars(duel) | {"challenger": duel.challenger.to_record()},
        }

    def restore(self, record: dict[str, Any]) -> None:
        """Go on from where `to_record` was called."""
        self._issued, self._seen, self._reviews = record["counters"]
        self._credit, self._due = record["credit"]
        self._plain.restore(record["plain"])
        self._audited.restore(record["audited"])
        if duel := record["duel"]:
            challenger = Strategy.from_record(duel["challenger"], self._structure)
            self._duel = _Duel(**duel | {"challenger": challenger})
