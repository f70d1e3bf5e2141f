"""Proving a bound whatever the dependence: run every experiment, and bet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.population import Population
from bayespao.learning.certificates.book import Book
from bayespao.learning.certificates.claims import Choice, Claim, best_claim
from bayespao.learning.certificates.rivals import rivals_of
from bayespao.learning.course import Lesson, run_everything
from bayespao.learning.goal import Goal
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.optimize import optimize
from bayespao.strategy.orders import written_order
from bayespao.structure.structure import Structure


@dataclass(eq=False)
class Betting:
    """The prover of the default certificate."""

    book: Book
    hopeless = is_slow = False

    def __post_init__(self) -> None:
        self._lesson = Lesson(written_order(self.book.structure), run_everything)
        self._leader: tuple[Claim, float] | None = None

    @classmethod
    def start(cls, structure: Structure, goal: Goal, epsilon: float, random_seed: int) -> Self:
        """Return the prover before any item; `epsilon` is a first guess."""
        return cls(Book(rivals_of(lattice_of(structure)), goal, epsilon, random_seed))

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        return self._lesson

    def add(self, row: NDArray[np.int8], lost: Sequence[int]) -> None:
        """Take in an item. A lost outcome is a missing cell like any other."""
        self.book.add(row)

    def look(self) -> float:
        """Return the margin of the leading candidate."""
        book, best = self.book, -math.inf
        for claim in book.claims():
            epsilon = book.goal.tolerance(book.mean_cost(claim))
            if (margin := claim.margin(epsilon)) >= best:
                best, self._leader = margin, (claim, epsilon)
        return best

    def rough_bound(self) -> float:
        """Return a bound for the candidate that led at the last look."""
        if self._leader is None:
            return math.inf
        claim, epsilon = self._leader
        return claim.bound(2 * epsilon, precision=0.2)

    def choose(self, population: Population) -> Choice:
        """Return the strategy to use."""
        claims = self.book.claims(also=optimize(self.book.structure, population.mixture))
        return best_claim(claims, population, self.book.goal)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the prover."""
        return self.book.to_record()

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure, goal: Goal) -> Self:
        """Resume the prover that `to_record` described."""
        return cls(Book.from_record(record, rivals_of(lattice_of(structure)), goal))
