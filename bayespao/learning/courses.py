"""The course that ends in a certificate: when to look, when to stop, and which prover to use."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import TooLargeError
from bayespao.inference.population import Population
from bayespao.learning.certificates.aiming import Aiming
from bayespao.learning.certificates.assessing import assessed, unproved
from bayespao.learning.certificates.claims import Choice
from bayespao.learning.certificates.dependent import Betting
from bayespao.learning.certificates.narrowing import Narrowing
from bayespao.learning.certificates.objections import false_objection_rate, objection
from bayespao.learning.certificates.reasons import NO_DATA_NEEDED, out_of_reach
from bayespao.learning.certificates.rivals import MAX_EXPERIMENTS
from bayespao.learning.course import Assessment, Course, Lesson
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.logs.tally import Tally
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure


class Prover(Protocol):
    """Gathers the evidence for one kind of certificate."""

    @property
    def hopeless(self) -> bool:
        """Whether no realistic number of further items would do."""

    @property
    def is_slow(self) -> bool:
        """Whether a look takes so long that it should be rare."""

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""

    def add(self, row: NDArray[np.int8], lost: Sequence[int]) -> None:
        """Take in an item."""

    def look(self) -> float:
        """Weigh the evidence, and return about how many nats it has to spare."""

    def rough_bound(self) -> float:
        """Return a true bound for some strategy, as of the last look."""

    def choose(self, population: Population) -> Choice:
        """Return the strategy to use."""

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which the prover can be resumed."""


class Certifying:
    """A `Course` that looks at the evidence ever more often as it nears a certificate.

    If the data reject independence, the default certificate starts on the items that follow.
    """

    def __init__(self, structure: Structure, goal: Goal, random_seed: int) -> None:
        self._structure, self._goal, self._seed = structure, goal, random_seed
        self._tally, self._next_look = Tally(structure.experiments), 1
        self._history: list[tuple[int, float]] = []
        self._objection = ""
        self._prover: Prover | None = None
        self._settled: Assessment | None = None  # what runs when there is no prover

    @property
    def finished(self) -> bool:
        """Whether a strategy is certified."""
        return self._settled is not None and self._settled.certified

    @property
    def hopeless(self) -> bool:
        """Whether no realistic number of further items would certify a strategy."""
        return self._prover.hopeless if self._prover else not self.finished

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        return self._prover.lesson() if self._prover else Lesson(self.assess().strategy)

    def observe(self, row: NDArray[np.int8], lost: Sequence[int] = ()) -> None:
        """Take in an item's outcomes, and the experiments that ran and gave none."""
        if self.finished:
            return
        self._tally.add(row)
        due = self._tally.n_logged >= self._next_look
        if self._prover:
            self._prover.add(row, lost)
            if due:
                self._look(self._prover)
        elif due:  # nothing can be proved, but the strategy can still improve
            counts, goal = self._tally.counts(), self._goal.unassuming()
            population = goal.population(self._structure, counts, random_seed=self._seed)
            self._settled = unproved(population, goal, self._objection)
            self._next_look = 2 * counts.n_logged

    def assess(self) -> Assessment:
        """Return the best strategy so far."""
        if self._prover is None:
            assert self._settled is not None
            return self._settled
        counts = self._tally.counts()
        raised = self._objection or objection(counts, self._goal)
        goal = self._goal.unassuming() if raised else self._goal
        population = goal.population(self._structure, counts, random_seed=self._seed)
        if raised and not isinstance(self._prover, Betting):
            if len(self._structure.experiments) > MAX_EXPERIMENTS:
                return unproved(population, goal, raised)
            fresh = Betting.start(self._structure, goal, 1.0, self._seed)
            return assessed(fresh.choose(population), population, goal, raised)
        return assessed(self._prover.choose(population), population, goal, raised)

    def history(self) -> list[tuple[int, float]]:
        """Return the regret bound each time that the items had about doubled."""
        return self._history.copy()

    def begin(self) -> None:
        """Start the prover, unless no data are needed, or say why none can succeed."""
        structure, goal = self._structure, self._goal
        rates = goal.population(structure, self._tally.counts(), independent=True).mixture
        strategy = optimize(structure, rates, effort=0.1)
        bound, epsilon = trivial_bound(strategy), goal.tolerance(strategy.expected_cost(rates))
        self._history = [(0, bound)]
        if bound <= epsilon:
            self._settled = Assessment(strategy, bound, epsilon, NO_DATA_NEEDED)
            return
        if not goal.independent and len(structure.experiments) > MAX_EXPERIMENTS:
            raise TooLargeError(out_of_reach(structure))
        self._prover = self._kind().start(structure, self._aim(), epsilon, self._seed)
        if goal.independent and goal.known:
            self._look(self._prover)

    def _kind(self) -> type[Betting | Narrowing | Aiming]:
        if self._objection or not self._goal.independent:
            return Betting
        return Narrowing if len(self._structure.experiments) <= MAX_EXPERIMENTS else Aiming

    def _aim(self) -> Goal:
        """Return the prover's goal. After a false objection δ is spent again, so allow for that."""
        goal = self._goal
        if self._objection:
            return goal.unassuming()
        kept = 1 - false_objection_rate(goal.delta) * goal.independent
        return replace(goal, delta=kept * goal.delta)

    def _look(self, prover: Prover) -> None:
        n_items, margin = self._tally.n_logged, prover.look()
        doubled = n_items >= max(2 * self._history[-1][0], 16)
        # Looking is free of δ but not of time.
        growth = 0.25 if prover.is_slow else min(max(-margin / 40, 0.015), 0.15)
        self._next_look = math.ceil(n_items * (1 + growth))
        if margin >= 0 and (found := self.assess()).certified:
            self._history.append((n_items, found.regret_bound))
            self._settled, self._prover = found, None
        elif (doubled or margin >= 0) and not isinstance(prover, Betting) and self._objects():
            self._history.append((n_items, self._history[0][1]))
        elif doubled:
            self._history.append((n_items, min(prover.rough_bound(), self._history[0][1])))

    def _objects(self) -> bool:
        """Say whether the data reject what the prover assumes, and if so replace it."""
        if not (raised := objection(self._tally.counts(), self._goal)):
            return False
        found, self._objection = self.assess(), raised
        if len(self._structure.experiments) > MAX_EXPERIMENTS:
            self._settled, self._prover = found, None
        else:
            self._prover = Betting.start(self._structure, self._aim(), found.epsilon, self._seed)
        return True

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `resume_course` resumes it."""
        return {
            "random_seed": self._seed,
            "tally": self._tally.to_record(),
            "next_look": self._next_look,
            "history": [[n_items, float(bound)] for n_items, bound in self._history],
            "objection": self._objection,
            "prover": self._prover and self._prover.to_record(),
            "settled": self._settled and self._settled.to_record(),
        }

    def resume(self, record: dict[str, Any]) -> None:
        """Take up the state that `to_record` described."""
        self._tally, self._next_look = Tally.from_record(record["tally"]), record["next_look"]
        self._history = [(n_items, bound) for n_items, bound in record["history"]]
        self._objection = record["objection"]
        if record["prover"]:
            self._prover = self._kind().from_record(record["prover"], self._structure, self._aim())
        else:
            self._settled = Assessment.from_record(record["settled"], self._structure)


def start_course(structure: Structure, goal: Goal, random_seed: int) -> Course:
    """Return a course with no items yet, or say why none can lead to a certificate."""
    course = Certifying(structure, goal, random_seed)
    course.begin()
    return course


def resume_course(structure: Structure, goal: Goal, record: dict[str, Any]) -> Course:
    """Return the course that `Course.to_record` described."""
    course = Certifying(structure, goal, record["random_seed"])
    course.resume(record)
    return course
