"""Items whose experiments a person or another system runs, which outlive a restart."""

from collections.abc import Callable, Iterable
from typing import Any

from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.learning.arrivals import Arrival, Arrivals
from bayespao.learning.course import Lesson, run_everything
from bayespao.learning.interrupts import Uninterrupted
from bayespao.strategy.stepper import Resolution
from bayespao.strategy.strategy import Strategy
from bayespao.structure.progress import Progress
from bayespao.structure.structure import Structure


class Ticket(Summary):
    """An item of a learner: run the experiment `next` and `report` it, until `next` is None.

    Get one from `Learner.walk`. The learner takes the item in when its last outcome is reported.
    """

    def __init__(
        self,
        arrivals: Arrivals,
        arrival: Arrival,
        held: dict[int, "Ticket"],
        missing: Iterable[str] = (),
    ) -> None:
        self._arrivals, self._arrival, self._held = arrivals, arrival, held
        self._missing = list(missing)
        held[arrival.number] = self
        self._close_if(arrival.walk.next is None)

    @property
    def number(self) -> int:
        """The item's place in the order of arrival, from 0, and its key in `Learner.pending`."""
        return self._arrival.number

    @property
    def next(self) -> str | None:
        """The experiment to run; None once the item is finished."""
        return None if self._arrival.closed else self._arrival.walk.next

    @property
    def result(self) -> Resolution:
        """The verdict, cost and outcomes so far. The verdict may be known before the last step."""
        return self._arrival.walk.result

    def report(self, outcome: bool) -> None:
        """Take in whether the experiment `next` passed."""
        self._step(self._arrival.walk.report, outcome)

    def report_error(self, error: BaseException) -> None:
        """Charge for the experiment `next`, which gave no outcome, and go on with the others."""
        self._step(self._arrival.walk.report_error, error)

    def report_missing(self) -> None:
        """Go on with the others, as the experiment `next` cannot be had. It costs nothing."""
        self._step(self._skip)

    def abandon(self) -> None:
        """Finish the item as it stands. It still counts, with the outcomes reported so far."""
        with self._arrivals.lock:
            self._close_if(True)

    def facts(self) -> dict[str, str]:
        """Return what is due, and what is known so far."""
        return {"number": str(self.number), "next": str(self.next), **self.result.facts()}

    def _skip(self) -> None:
        self._missing.append(str(self.next))
        self._arrival.walk.report_missing()

    def _step(self, step: Callable[..., None], *arguments: Any) -> None:
        with self._arrivals.lock, Uninterrupted():
            if self.next is None:
                raise BayesPAOError(f"Item {self.number} is finished; read .result instead.")
            step(*arguments)
            self._close_if(self.next is None)

    def _close_if(self, finished: bool) -> None:
        if finished:
            self._held.pop(self.number, None)
            self._arrivals.close(self._arrival)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `resume_arrival` rebuilds the item."""
        (strategy, follow_up), result = self._arrival.lesson, self.result
        return {
            "number": self.number,
            "strategy": strategy.to_record(),
            "followed_up": follow_up is not None,
            "in_full": follow_up is run_everything,
            "outcomes": result.outcomes,
            "errors": {name: repr(error) for name, error in result.errors.items()},
            "missing": list(self._missing),
            "next": self.next,
        }


def resume_arrival(record: dict[str, Any], structure: Structure) -> Arrival:
    """Walk again through a saved item's steps, so that it asks for what it was waiting for.

    A follow-up is code, so one that aimed at chosen experiments ends after that step.
    """
    outcomes, errors = record["outcomes"], record["errors"]
    script = dict.fromkeys([*outcomes, *errors, *record["missing"], record["next"]])

    def follow_up(progress: Progress) -> int | None:
        for experiment in (structure.index[name] for name in script):
            if progress.outcomes[experiment] is None and progress.may_run(experiment):
                return experiment
        return run_everything(progress) if record["in_full"] else None

    strategy = Strategy.from_record(record["strategy"], structure)
    arrival = Arrival(
        record["number"], Lesson(strategy, follow_up if record["followed_up"] else None)
    )
    walk = arrival.walk
    while (name := walk.next) in script and name != record["next"]:
        del script[name]
        if name in outcomes:
            walk.report(outcomes[name])
        elif name in errors:
            walk.report_error(RuntimeError(f"Before the restart: {errors[name]}"))
        else:
            walk.report_missing()
    script.clear()
    if record["in_full"]:
        arrival.lesson = Lesson(strategy, run_everything)
    return arrival
