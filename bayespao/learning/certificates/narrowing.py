"""Proving a bound for a few independent experiments: run only what an unbeaten rival would.

A rival drops out when the box of rates shows that it is not optimal, or when a candidate's bettors
have beaten it. Either is for good, so the experiments that only it asked for need not run again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.population import Population
from bayespao.inference.priors import known_rates
from bayespao.learning.certificates.book import Book
from bayespao.learning.certificates.box import Trials
from bayespao.learning.certificates.claims import Choice, Claim, best_claim
from bayespao.learning.certificates.corners import Corners, corners_of, useful_rivals
from bayespao.learning.certificates.rivals import Rivals
from bayespao.learning.course import Lesson
from bayespao.learning.goal import Goal
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.structure.progress import Progress
from bayespao.structure.structure import Structure

_BOX_SHARE = 0.05
# Rivals are beaten at this part of a relative ε, whose estimate may yet fall.
_SLACK = 0.93


@dataclass(frozen=True, eq=False)
class AskedByRivals:
    """Follows up with what some rival would run, given `Rivals.asked`."""

    asked: NDArray[np.uint16]

    def __call__(self, progress: Progress) -> int | None:
        """Return the next experiment, or None."""
        state = ran = 0
        for outcome in reversed(progress.outcomes):
            state, ran = (
                3 * state + (2 if outcome is None else outcome),
                2 * ran + (outcome is not None),
            )
        wanted = int(self.asked[state]) & ~ran
        return wanted.bit_length() - 1 if wanted else None


class _Unbeaten(NamedTuple):
    """The rivals that a candidate has yet to beat, if any, and the ε at which it beat the rest."""

    rivals: Rivals | None
    floor: float = 0.0


class Narrowing:
    """The prover for up to 12 independent experiments."""

    hopeless = False

    def __init__(self, book: Book, goal: Goal, trials: Trials) -> None:
        self._book, self._goal, self._trials = book, goal, trials
        self._known = known_rates(book.structure.experiments, goal.known)
        self._rivals, self._bound = book.rivals, math.inf
        self._unbeaten: dict[int, _Unbeaten] = {}  # by the place of the claim in the book
        self._lesson = Lesson(self._optimum()[0], AskedByRivals(book.rivals.asked()))

    @classmethod
    def start(cls, structure: Structure, goal: Goal, epsilon: float, random_seed: int) -> Self:
        """Return the prover before any item; `epsilon` is a first guess."""
        book = Book(useful_rivals(lattice_of(structure)), _for_bets(goal), epsilon, random_seed)
        return cls(book, goal, Trials.of(book.counts()))

    @property
    def is_slow(self) -> bool:
        """Whether so many rivals are left that a look takes about a second."""
        return len(self._rivals.level) > 200_000

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        return self._lesson

    def add(self, row: NDArray[np.int8], lost: Sequence[int]) -> None:
        """Take in an item."""
        stage = self._book.stage
        self._trials.add(row, lost)
        self._book.add(row)
        if self._book.stage > stage:  # a new candidate has beaten no rival yet
            self._lesson = self._lesson._replace(follow_up=AskedByRivals(self._rivals.asked()))

    def look(self) -> float:
        """Drop the rivals that are now beaten, and return the best margin of any candidate."""
        (best, rates), corners = self._optimum(), self._corners()
        self._rivals, self._bound = corners.rivals, corners.regret_bound(best)
        epsilon, latest = self._goal.tolerance(best.lower_bound), self._book.latest
        margin = math.inf if self._bound <= epsilon else -math.inf
        asked = np.zeros(len(self._rivals.slot), np.uint16) if latest else self._rivals.asked()
        aim = epsilon if self._goal.epsilon else _SLACK * epsilon
        claims = self._claims(corners)
        costs = [float(claim.strategy.expected_cost(rates)) for claim in claims]
        affordable = min(costs, default=0.0) if self.is_slow else best.lower_bound + epsilon
        for place, claim in enumerate(claims):
            if claim.ceiling <= epsilon:
                margin = math.inf
            elif costs[place] <= affordable or any(bet.bettor is latest for bet in claim.bets):
                if claim.floor > epsilon:  # ε has fallen, so it must beat them all again
                    claim = replace(claim, rivals=self._rivals, floor=0.0)
                floor = max(aim, claim.floor)
                evidence = claim.evidence(floor, by_move=True)
                left = claim.rivals.keeping(evidence < 1)
                self._unbeaten[place] = _Unbeaten(
                    left, claim.floor if left is claim.rivals else floor
                )
                margin = max(margin, math.log(evidence.min() + 1e-300) if left else math.inf)
                asked |= left.asked() if left else 0
        self._lesson = Lesson(best, AskedByRivals(asked))
        return margin

    def rough_bound(self) -> float:
        """Return the box's bound at the last look."""
        return self._bound

    def choose(self, population: Population) -> Choice:
        """Return the strategy to use."""
        claims = self._claims(self._corners(), also=self._optimum()[0])
        return best_claim(claims, population, self._goal)

    def _optimum(self) -> tuple[Strategy, Mixture]:
        structure = self._book.structure
        rates = Mixture.independent(structure.experiments, self._trials.estimate(self._known))
        return optimize(structure, rates), rates

    def _corners(self) -> Corners:
        box = self._trials.box(self._known, _BOX_SHARE * self._goal.delta)
        return corners_of(self._rivals, box, self._trials.estimate(self._known))

    def _claims(self, corners: Corners, also: Strategy | None = None) -> list[Claim]:
        claims, boxed = [], corners.rivals
        for place, claim in enumerate(self._book.claims(also)):
            own, floor = self._unbeaten.get(place, _Unbeaten(boxed))
            left = own and own.within(boxed.live, boxed.moves)
            ceiling = min(corners.regret_bound(claim.strategy), math.inf if left else floor)
            claims.append(replace(claim, rivals=left or boxed, floor=floor, ceiling=ceiling))
        return claims

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the prover."""
        strategy, follow_up = self._lesson
        assert isinstance(follow_up, AskedByRivals)
        return {
            "book": self._book.to_record(),
            "trials": self._trials._asdict(),
            "rivals": _moves(self._rivals),
            "unbeaten": [
                {"place": place, "rivals": left and _moves(left), "floor": float(floor)}
                for place, (left, floor) in self._unbeaten.items()
            ],
            "strategy": strategy.to_record(),
            "asked": follow_up.asked,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure, goal: Goal) -> Self:
        """Resume the prover that `to_record` described."""
        rivals = useful_rivals(lattice_of(structure))
        book = Book.from_record(record["book"], rivals, _for_bets(goal))
        prover = cls(book, goal, Trials(**{k: np.array(x) for k, x in record["trials"].items()}))
        prover._rivals = rivals.within(**record["rivals"]) or rivals
        for x in record["unbeaten"]:
            left = x["rivals"] and rivals.within(**x["rivals"])
            prover._unbeaten[x["place"]] = _Unbeaten(left, x["floor"])
        strategy = Strategy.from_record(record["strategy"], structure)
        prover._lesson = Lesson(strategy, AskedByRivals(record["asked"]))
        return prover


def _for_bets(goal: Goal) -> Goal:
    return replace(goal, delta=(1 - _BOX_SHARE) * goal.delta)


def _moves(rivals: Rivals) -> dict[str, Any]:
    return {"states": rivals.live, "moves": rivals.moves}
