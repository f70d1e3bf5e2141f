"""The default course: run every experiment, and bet, until a candidate is certified."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.book import Book
from bayespao.learning.claims import Claim, best_claim
from bayespao.learning.course import Assessment, Lesson, run_everything
from bayespao.learning.goal import Goal
from bayespao.learning.reasons import explain
from bayespao.learning.rivals import rivals_of
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure


class DependentCourse:
    """A course whose certificate assumes nothing about dependence between experiments."""

    def __init__(self, start: Assessment, goal: Goal, random_seed: int) -> None:
        self._goal, self._seed, self._start = goal, random_seed, start
        self._structure: Structure = start.strategy.structure  # type: ignore[assignment]
        self._book = Book(rivals_of(lattice_of(self._structure)), goal, start.epsilon, random_seed)
        self._lesson = Lesson(start.strategy, run_everything)
        self._history = [(0, start.regret_bound)]
        self._next_look = self._book.next_stage + 1
        self._certificate: Assessment | None = None

    @property
    def finished(self) -> bool:
        """Whether a strategy is certified."""
        return self._certificate is not None

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        return self._lesson

    def observe(self, row: NDArray[np.int8]) -> None:
        """Take in an item's outcomes."""
        if self._certificate is None:
            self._book.add(row)
            if self._book.n_items >= self._next_look:
                self._look()

    def assess(self) -> Assessment:
        """Return the best strategy so far."""
        if self._certificate:
            return self._certificate
        counts = self._book.counts()
        population = self._goal.population(self._structure, counts, random_seed=self._seed)
        claims = self._book.claims(also=optimize(self._structure, population.mixture))
        strategy, bound, epsilon = best_claim(claims, population, self._goal)
        reason = explain(self._structure, counts, bound, epsilon, independent=False)
        return Assessment(strategy, bound, epsilon, reason, population)

    def history(self) -> list[tuple[int, float]]:
        """Return the regret bound each time that the items had about doubled."""
        return self._history.copy()

    def _look(self) -> None:
        book = self._book
        tried = [(claim, self._goal.tolerance(book.mean_cost(claim))) for claim in book.claims()]
        margins = [claim.margin(epsilon) for claim, epsilon in tried]
        margin, (claim, epsilon) = max(margins), tried[int(np.argmax(margins))]
        if margin >= 0 and self._certify(claim):
            return
        if book.n_items >= 2 * self._history[-1][0]:
            self._history.append((book.n_items, claim.bound(2 * epsilon, precision=0.2)))
        # Looking is free of δ but not of time, so look more often as the margin closes.
        self._next_look = math.ceil(book.n_items * (1 + min(max(-margin / 40, 0.015), 0.15)))

    def _certify(self, claim: Claim) -> bool:
        counts = self._book.counts()
        population = self._goal.population(self._structure, counts, random_seed=self._seed)
        epsilon = self._goal.tolerance(claim.strategy.expected_cost(population.mixture))
        if claim.margin(epsilon) < 0:
            return False
        bound = claim.bound(epsilon)
        reason = explain(self._structure, counts, bound, epsilon, independent=False)
        self._finish(Assessment(claim.strategy, bound, epsilon, reason, population))
        self._history.append((counts.n_items, bound))
        return True

    def _finish(self, certificate: Assessment) -> None:
        self._certificate, self._lesson = certificate, Lesson(certificate.strategy)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which the course can be resumed."""
        return {
            "kind": "dependent",
            "start": self._start.to_record(),
            "book": self._book.to_record(),
            "history": [list(point) for point in self._history],
            "next_look": self._next_look,
            "certificate": self._certificate and self._certificate.to_record(),
        }

    @classmethod
    def from_record(cls, structure: Structure, goal: Goal, record: dict[str, Any]) -> Self:
        """Rebuild the course that `to_record` described."""
        start = Assessment.from_record(record["start"], structure)
        course = cls(start, goal, record["book"]["seed"])
        course._book = Book.from_record(record["book"], course._book.rivals, goal)
        course._history = [tuple(point) for point in record["history"]]
        course._next_look = record["next_look"]
        if record["certificate"]:
            course._finish(Assessment.from_record(record["certificate"], structure))
        return course
