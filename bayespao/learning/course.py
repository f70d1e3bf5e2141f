"""What a learner asks of a way of learning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.population import Population
from bayespao.strategy.strategy import Strategy
from bayespao.structure.progress import Progress
from bayespao.structure.structure import Structure


class Lesson(NamedTuple):
    """What to run on one item.

    The strategy runs to its verdict. Then `follow_up`, if any, is asked for one more allowed
    experiment (by position) until it answers None.
    """

    strategy: Strategy
    follow_up: Callable[[Progress], int | None] | None = None


def run_everything(progress: Progress) -> int | None:
    """Follow up with each experiment that may run and has not."""
    for experiment, outcome in enumerate(progress.outcomes):
        if outcome is None and progress.may_run(experiment):
            return experiment
    return None


@dataclass(frozen=True)
class Assessment:
    """A strategy with a bound on its regret, the ε that it was held to, and the reason in words.

    `population` is the model of outcomes that a relative ε was taken from, if one was fitted.
    `assumed` is false where the data rejected what the user stated.
    """

    strategy: Strategy
    regret_bound: float
    epsilon: float
    reason: str
    population: Population | None = None
    assumed: bool = True

    @property
    def certified(self) -> bool:
        """Whether the bound is within ε."""
        return self.regret_bound <= self.epsilon

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds all but the population."""
        numbers = {"regret_bound": float(self.regret_bound), "epsilon": float(self.epsilon)}
        words = {"reason": self.reason, "assumed": self.assumed}
        return numbers | words | {"strategy": self.strategy.to_record()}

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure) -> Self:
        """Rebuild the assessment that `to_record` described."""
        rebuilt: dict[str, Any] = {"strategy": Strategy.from_record(record["strategy"], structure)}
        return cls(**record | rebuilt)


class Course(Protocol):
    """One attempt to learn a strategy, spending one δ. Not thread-safe: the learner locks."""

    @property
    def finished(self) -> bool:
        """Whether a strategy is certified, so that `lesson` is that strategy alone from now on."""

    @property
    def hopeless(self) -> bool:
        """Whether no realistic number of further items would certify a strategy."""

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""

    def observe(self, row: NDArray[np.int8], lost: Sequence[int] = ()) -> None:
        """Take in an item's outcomes, and the experiments that ran and gave none.

        Every item counts, in the order of arrival.
        """

    def assess(self) -> Assessment:
        """Return the best strategy so far. Asking spends no δ and changes nothing."""

    def history(self) -> list[tuple[int, float]]:
        """Return the regret bound at some of the item counts passed so far."""

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which the course can be resumed."""
