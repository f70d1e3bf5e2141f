"""One item's walk through a strategy, a step at a time."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayespao.arguments import one_of
from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.strategy.pursuit import Pursuit
from bayespao.strategy.table import BY_ORDER, HOLDS
from bayespao.structure.progress import Progress
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    from bayespao.strategy.strategy import Strategy

type Checks = Mapping[str, Callable[[Any], Any]]
type OnError = Literal["raise", "continue"]


@dataclass(frozen=True, repr=False, init=False)
class Resolution(Summary):
    """What became of one item.

    Attributes
    ----------
    verdict
        Whether the rule holds; None if experiments that gave no outcome leave that open.
    cost
        What was paid, for the experiments that gave no outcome too.
    outcomes
        Whether each experiment passed, in the order run.
    errors
        The exception of each experiment that gave no outcome.
    """

    verdict: bool | None
    cost: float
    outcomes: dict[str, bool]
    errors: dict[str, BaseException]

    def __init__(
        self,
        verdict: bool | None,
        cost: float,
        outcomes: dict[str, bool],
        errors: dict[str, BaseException],
    ) -> None:
        fields = self.__dict__  # twice as fast as the generated method, and one is made an item
        fields["verdict"], fields["cost"] = verdict, cost
        fields["outcomes"], fields["errors"] = outcomes, errors

    def __bool__(self) -> bool:
        raise BayesPAOError("A resolution is neither true nor false; test its .verdict.")

    def facts(self) -> dict[str, str]:
        """Return the verdict, the cost and what ran."""
        ran = [f"{x} {'passed' if passed else 'failed'}" for x, passed in self.outcomes.items()]
        ran += [f"{x} raised {type(error).__name__}" for x, error in self.errors.items()]
        shown = ", ".join(ran[:20]) + f" and {len(ran) - 20:,} more" * (len(ran) > 20)
        return {"verdict": str(self.verdict), "cost": f"{self.cost:g}", "ran": shown or "nothing"}


class Walk:
    """One item on its way to a verdict. No experiment is asked for twice.

    Run the experiment named by `next` and `report` its outcome until `next` is None, or let `run`
    do so. After an exception the walk still holds all that was paid for, and can go on.

    Parameters
    ----------
    strategy
        What to run until the verdict.
    follow_up
        Asked after that for the position of one more allowed experiment, until it answers None.
        If it names one that gave no outcome, another allowed experiment runs in its place.
    """

    __slots__ = (
        "_at", "_cost", "_errors", "_follow_up", "_moves", "_outcomes", "_pursuit", "next",
        "strategy",
    )  # fmt: skip

    def __init__(
        self, strategy: "Strategy", follow_up: Callable[[Progress], int | None] | None = None
    ) -> None:
        self.strategy, self._follow_up = strategy, follow_up
        self._moves = strategy.moves
        self._outcomes: dict[str, bool] = {}
        self._errors: dict[str, BaseException] = {}
        self._pursuit: Pursuit | None = None
        self._cost, self._at, self.next = self._moves[-1]
        if self.next is None and (follow_up or self._at == BY_ORDER):
            self._choose(self._leave_table())

    def report(self, outcome: bool) -> None:
        """Take in whether the experiment `next` passed."""
        name = self.next or self._waiting()
        if outcome is not True and outcome is not False:
            outcome = as_outcome(name, outcome)
        self._outcomes[name] = outcome
        if self._pursuit is None:
            price, self._at, self.next = self._moves[self._at + outcome]
            self._cost += price
            if self.next is None and (self._follow_up or self._at == BY_ORDER):
                self._choose(self._leave_table())
        else:
            self._pursuit.record(self._pursuit.progress.structure.index[name], outcome)
            self._choose(self._pursuit)

    def report_error(self, error: BaseException) -> None:
        """Charge for the experiment `next`, which gave no outcome, and go on with the others."""
        self._errors[self._waiting()] = error
        self._give_up(charged=True)

    def report_missing(self) -> None:
        """Go on with the others, as the experiment `next` cannot be had. It costs nothing."""
        self._give_up(charged=False)

    @property
    def cost(self) -> float:
        """What has been paid so far."""
        return self._cost if self._pursuit is None else self._pursuit.progress.cost

    @property
    def result(self) -> Resolution:
        """The verdict, cost and outcomes so far."""
        if self._pursuit is None:
            verdict, cost = self._at == HOLDS if self._at < 0 else None, self._cost
        else:
            verdict, cost = self._pursuit.progress.verdict, self._pursuit.progress.cost
        if self.next is None:  # nothing more will be added
            return Resolution(verdict, cost, self._outcomes, self._errors)
        return Resolution(verdict, cost, self._outcomes.copy(), self._errors.copy())

    def row(self) -> NDArray[np.int8]:
        """Return the outcomes as a row of a log: 1 passed, 0 failed, -1 not known."""
        known = self._outcomes
        return np.array([known.get(x, -1) for x in self.strategy.structure.experiments], np.int8)

    def run(
        self, item: Any, checks: Checks | None = None, *, on_error: OnError = "raise"
    ) -> Resolution:
        """Run the remaining experiments on `item`. See `Strategy.run`."""
        if on_error != "raise":
            one_of("on_error", on_error, ("raise", "continue"))
        while (name := self.next) is not None:
            try:
                outcome = item[name] if checks is None else checks[name](item)
            except BaseException as error:
                if self._stops_at(error, checks, on_error):
                    raise
            else:
                plain = outcome is True or outcome is False
                self.report(outcome if plain else self._read(name, outcome, checks is None))
        return self.result

    async def run_async(
        self, item: Any, checks: Checks | None = None, *, on_error: OnError = "raise"
    ) -> Resolution:
        """Run the remaining experiments on `item`, awaiting those that are asynchronous."""
        one_of("on_error", on_error, ("raise", "continue"))
        while (name := self.next) is not None:
            try:
                outcome = item[name] if checks is None else checks[name](item)
                if inspect.isawaitable(outcome):
                    outcome = await outcome
            except BaseException as error:
                if self._stops_at(error, checks, on_error):
                    raise
            else:
                self.report(self._read(name, outcome, checks is None))
        return self.result

    def _read(self, name: str, value: object, stored: bool) -> bool:
        """Return what an experiment gave as an outcome. It is paid for even if it is none."""
        try:
            return as_outcome(name, value, digits=stored)
        except BayesPAOError as error:
            self.report_error(error)
            raise

    def _stops_at(self, error: BaseException, checks: Checks | None, on_error: OnError) -> bool:
        """Take in an experiment's exception, and say whether it must propagate."""
        name = self._waiting()
        if checks is not None:
            require_checks([name], checks)
        self.report_error(error)
        if on_error == "continue" and isinstance(error, Exception):
            return False
        so_far = self.result.facts()
        how = f", read as item[{name!r}] since no checks were given" * (checks is None)
        error.add_note(f"In experiment {name!r}{how}. Paid {so_far['cost']} for: {so_far['ran']}.")
        return True

    def _waiting(self) -> str:
        if self.next is None:
            raise BayesPAOError("No experiment is waiting for an outcome; read .result instead.")
        return self.next

    def _give_up(self, *, charged: bool) -> None:
        name, structure = self._waiting(), self.strategy.structure
        if isinstance(structure, Structure):
            pursuit = self._pursuit or self._leave_table()
            pursuit.lost |= {structure.index[name]}
            if charged:
                pursuit.progress.charge(structure.index[name])
            self._choose(pursuit)
        else:  # a history has no place for an unknown outcome, so the walk ends here
            self._cost += self._moves[self._at][0] * charged
            self.next = None

    def _leave_table(self) -> Pursuit:
        self._pursuit = self.strategy.pursue(self._outcomes)
        return self._pursuit

    def _choose(self, pursuit: Pursuit) -> None:
        experiment = pursuit.choose()
        if experiment is None and self._follow_up:
            experiment = self._follow_up(pursuit.progress)
            if experiment in pursuit.lost:
                experiment = pursuit.any_allowed()
        self.next = None if experiment is None else self.strategy.structure.experiments[experiment]


def require_checks(experiments: Iterable[str], checks: Checks) -> None:
    """Raise an error unless `checks` has a function for each of these experiments."""
    if not hasattr(checks, "keys"):
        raise BayesPAOError(f"checks is {checks!r:.80}; map each name to callable(item).")
    for name in experiments:
        if name not in checks or not callable(checks[name]):
            problem = f"checks has no function for {name!r}; map each name to callable(item)."
            raise BayesPAOError(problem) from None


def as_outcome(name: str, value: object, *, digits: bool = False) -> bool:
    """Return a boolean as itself. Stored data (`digits`) may also hold 1 and 0.

    A function's 0 or 1 is refused, as it may be a count, a score or an exit status.
    """
    if isinstance(value, bool | np.bool_) or (
        digits and isinstance(value, Real) and value in (0, 1)
    ):
        return bool(value)
    if inspect.iscoroutine(value):
        value.close()
        raise BayesPAOError(f"Experiment {name!r} is asynchronous; await run_async instead.")
    raise BayesPAOError(f"Experiment {name!r} gave {value!r:.80}; an outcome is True or False.")
