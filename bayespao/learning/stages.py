"""A learner's life: a course until it is certified, a watch until it is stale, and so on."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.course import Assessment, Course, Lesson
from bayespao.learning.courses import resume_course, start_course
from bayespao.learning.drift import Watch
from bayespao.learning.goal import Goal
from bayespao.learning.plan import Plan, make_plan
from bayespao.learning.thrifty import Thrifty
from bayespao.logs.reduce import Tally
from bayespao.strategy.mixture import Mixture
from bayespao.structure.structure import Structure

FIRST_SHARE = 0.8


class Withdrawal(NamedTuple):
    """A certificate withdrawn: after how many items, and why."""

    n_items: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of a `Learner` that shape its stages."""

    certify: bool
    false_alarm: float | None
    audit: float
    random_seed: int


def share(withdrawals: int) -> float:
    """Return the part of δ, and of the false-alarm rate, that is spent after so many withdrawals.

    Examples
    --------
    >>> [round(share(k), 4) for k in range(4)]
    [0.8, 0.1, 0.0333, 0.0167]
    """
    return (1 - FIRST_SHARE) / (withdrawals * (withdrawals + 1)) if withdrawals else FIRST_SHARE


class Stages:
    """Hands out lessons and takes back rows, in order of arrival. Not thread-safe.

    An item teaches only the stage that set its lesson. Which stage that is was fixed when the item
    arrived, so leaving out the rest does not depend on their outcomes.

    Attributes
    ----------
    issued
        The number of lessons handed out, which is the number of the next item.
    tally
        The outcomes since the last withdrawal, for estimates; they come in any order.
    """

    def __init__(
        self,
        structure: Structure,
        goal: Goal,
        settings: Settings,
        record: dict[str, Any] | None = None,
    ) -> None:
        self.structure, self.goal, self.settings = structure, goal, settings
        self.withdrawals: tuple[Withdrawal, ...] = ()
        self.issued = self._since = 0
        self._watch: Watch | None = None
        self._course: Course
        if record is None:
            self._course, self.tally = self._start(0), Tally(structure.experiments)
            # No item can make stale a certificate that needed none.
            self._watches = settings.false_alarm is not None and not self._course.finished
        else:
            self._restore(record)

    @property
    def certified(self) -> bool:
        """Whether a certificate is in force."""
        return self._course.finished

    @property
    def hopeless(self) -> bool:
        """Whether no realistic number of further items would bring a certificate."""
        return self._course.hopeless

    def lesson(self) -> Lesson:
        """Return what to run on item number `issued`."""
        lesson = (self._watch or self._course).lesson()
        self.issued += 1
        return lesson

    def observe(
        self, number: int, row: NDArray[np.int8], cost: float, lost: list[int], followed_up: bool
    ) -> None:
        """Take in the oldest item that has not been taken in."""
        if number < self._since:
            return
        if self._watch:
            if reason := self._watch.observe(row, cost, followed_up):
                self._withdraw(Withdrawal(number + 1, reason))
            return
        if not self._course.finished:
            self._course.observe(row, lost)
        if self._course.finished and self._watches:
            self._watch, self._since = self._new_watch(), self.issued

    def plan(self, n_items: int, spent: float) -> Plan:
        """Return the best strategy so far, with what is known of it."""
        course = self._course
        plan = make_plan(
            self._explained(course.assess()),
            course.counts() if isinstance(course, Thrifty) else self.tally.counts(),
            self.goal,
            spent=spent,
            method="adaptive" if self.settings.certify else "thrifty",
            history=[(self._start_of_course + n, bound) for n, bound in course.history()],
            random_seed=self.settings.random_seed,
        )
        return replace(plan, n_items=n_items)

    @property
    def _start_of_course(self) -> int:
        return self.withdrawals[-1].n_items if self.withdrawals else 0

    def _explained(self, assessment: Assessment) -> Assessment:
        if not self.withdrawals:
            return assessment
        n_items, why = self.withdrawals[-1]
        earlier = f"An earlier certificate was withdrawn after {n_items:,} items, as {why}."
        return replace(assessment, reason=f"{assessment.reason} {earlier}")

    def _course_goal(self, withdrawals: int) -> Goal:
        part = share(withdrawals) if self.settings.false_alarm else 1.0
        return replace(self.goal, delta=self.goal.delta * part)

    def _start(self, withdrawals: int) -> Course:
        seed = (self.settings.random_seed + withdrawals) % 2**63
        if not self.settings.certify:
            return Thrifty(self.structure, self.goal, seed)
        return start_course(self.structure, self._course_goal(withdrawals), seed)

    def _withdraw(self, withdrawal: Withdrawal) -> None:
        course, tally = self._start(len(self.withdrawals) + 1), Tally(self.structure.experiments)
        self.withdrawals += (withdrawal,)
        self._course, self.tally, self._watch, self._since = course, tally, None, self.issued

    def _new_watch(self) -> Watch:
        settings = self.settings
        return Watch(
            self._course.assess(),
            level=(settings.false_alarm or 0.0) * share(len(self.withdrawals)),
            audit=settings.audit,
            estimate=self._estimate,
            random_seed=settings.random_seed,
        )

    def _estimate(self) -> Mixture:
        """Allow for dependence whatever the goal assumes: a wrong assumption can then be found."""
        options = {"independent": False, "random_seed": self.settings.random_seed}
        return self.goal.population(self.structure, self.tally.counts(), **options).mixture

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds this."""
        return {
            "goal": self.goal.to_record(),
            "settings": asdict(self.settings),
            "withdrawals": [list(withdrawal) for withdrawal in self.withdrawals],
            "issued": self.issued,
            "since": self._since,
            "watches": self._watches,
            "course": self._course.to_record(),
            "watch": self._watch and self._watch.to_record(),
            "tally": self.tally.to_record(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure) -> Self:
        """Rebuild what `to_record` described."""
        goal, settings = Goal.from_record(record["goal"]), Settings(**record["settings"])
        return cls(structure, goal, settings, record)

    def _restore(self, record: dict[str, Any]) -> None:
        self.withdrawals = tuple(Withdrawal(*pair) for pair in record["withdrawals"])
        self.issued, self._since, self._watches = (
            record[k] for k in ("issued", "since", "watches")
        )
        self.tally = Tally.from_record(record["tally"])
        resume = resume_course if self.settings.certify else Thrifty.from_record
        goal = self._course_goal(len(self.withdrawals))
        self._course = resume(self.structure, goal, record["course"])
        if record["watch"]:
            self._watch = self._new_watch()
            self._watch.restore(record["watch"])
