"""Learning a strategy while using it."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import batched, chain
from typing import Any, NoReturn, Self

import numpy as np

from bayespao.arguments import number, one_of, whole_number
from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.inference.priors import PriorsLike
from bayespao.learning.arrivals import Arrivals
from bayespao.learning.batches import batch_length, each_item, run_batch, unwrap
from bayespao.learning.goal import Goal
from bayespao.learning.plan import Plan
from bayespao.learning.stages import Settings, Stages, Withdrawal
from bayespao.learning.tickets import Ticket, resume_arrival
from bayespao.seeds import fixed_seed
from bayespao.strategy.stepper import Checks, OnError, Resolution, require_checks
from bayespao.structure.structure import Structure


class Learner(Summary):
    """Decides items one by one, and learns from them the cheapest way to do so.

    Every item gets its true verdict, with preconditions kept. Until a strategy is certified, more
    runs than the verdict needs. After that the learner watches for drift; if it finds some, it
    withdraws the certificate and learns again. Any number of threads and tasks may share it.

    Parameters
    ----------
    structure
        What to decide.
    checks
        For each name, a function of the item that returns True or False. Without them, an
        outcome is ``item[name]``.
    epsilon, rel_epsilon, delta
        Certify a regret of at most ε, with probability at least 1 − δ over the learner's whole
        life. Without `epsilon`, ε is `rel_epsilon` times the expected cost.
    independent
        Your statement that experiments are independent. Fewer then run while learning.
    priors, known
        Beta priors, which never enter the guarantee, and probabilities that need no learning.
    certify
        If False, seek only the least total cost: nothing runs after an item's verdict.
    on_error
        An experiment's exception propagates, unless this is ``"continue"``. Either way it is
        charged for, it is never a pass, and the item counts.
    false_alarm
        The chance of ever withdrawing a true certificate while nothing changes. None turns the
        watch off.
    audit
        The share of cost spent, once certified, on running an item in full. This shows drift in
        experiments that the strategy seldom runs.
    patience
        Items are learned from in the order that they arrived. When this many finished ones wait
        behind an unfinished one, it is learned from as it stands.
    random_seed
        With one seed, the same items in the same order give the same results.

    Examples
    --------
    >>> both = Structure("a & b", costs={"a": 1, "b": 10})
    >>> learner = Learner(both, {"a": lambda x: x % 10 == 0, "b": lambda x: x % 3 > 0}, epsilon=0.5)
    >>> sum(learner(x).verdict for x in range(300))
    20
    >>> learner.plan.certified, learner.plan.strategy.next({})
    (True, 'a')
    """

    def __init__(
        self,
        structure: Structure,
        checks: Checks | None = None,
        *,
        epsilon: float | None = None,
        rel_epsilon: float = 0.05,
        delta: float = 0.05,
        independent: bool = False,
        priors: PriorsLike = None,
        known: Mapping[str, float] | None = None,
        certify: bool = True,
        on_error: OnError = "raise",
        false_alarm: float | None = 0.01,
        audit: float = 0.02,
        patience: int = 1000,
        random_seed: int | np.random.Generator | None = 0,
    ) -> None:
        if not isinstance(structure, Structure):
            raise BayesPAOError(
                f"structure is {structure!r:.80}; give a bp.Structure. For a DecisionStructure of "
                "your own, use bp.pao with method='paper'."
            )
        self._adopt(structure, checks, one_of("on_error", on_error, ("raise", "continue")))
        goal = Goal(
            epsilon=epsilon,
            rel_epsilon=rel_epsilon,
            delta=delta,
            independent=independent,
            priors=priors,
            known=known,
        )
        if false_alarm is not None:
            false_alarm = number("false_alarm", false_alarm, high=1, strict=True)
        settings = Settings(
            certify=bool(one_of("certify", certify, (False, True))),
            false_alarm=false_alarm,
            audit=number("audit", audit, high=1),
            random_seed=fixed_seed(random_seed),
        )
        patience = whole_number("patience", patience, low=1)
        self._arrivals = Arrivals(Stages(structure, goal, settings), patience)

    def _adopt(self, structure: Structure, checks: Checks | None, on_error: OnError) -> None:
        if checks is not None:
            require_checks(structure.experiments, checks)
        self.structure, self._checks, self._on_error = structure, checks, on_error
        self._awaits_checks = False
        self._tickets: dict[int, Ticket] = {}
        self._last_plan: Plan | None = None

    def __call__(self, item: Any) -> Resolution:
        """Decide one item. The result's cost includes what ran only to learn."""
        if self._awaits_checks:
            raise _checks_not_given()
        arrivals = self._arrivals
        arrival = arrivals.admit()
        try:
            result = arrival.walk.run(item, self._checks, on_error=self._on_error)
            arrivals.close(arrival, result)
        except BaseException:
            arrivals.close(arrival, arrival.walk.result)
            raise
        return result

    async def run_async(self, item: Any) -> Resolution:
        """Decide one item, awaiting the checks that are asynchronous. A cancelled item counts."""
        if self._awaits_checks:
            raise _checks_not_given()
        arrival = self._arrivals.admit()
        try:
            return await arrival.walk.run_async(item, self._checks, on_error=self._on_error)
        finally:
            self._arrivals.close(arrival, arrival.walk.result)

    def map(
        self,
        items: Iterable[Any],
        *,
        executor: Executor | None = None,
        batch_size: int | None = None,
    ) -> Iterator[Resolution]:
        """Decide items a batch at a time, as the results are asked for, and yield them in order.

        For one seed and batch size, nothing depends on the executor. The batch size is 32 with an
        executor and 1 without. As with the built-in `map`, an item's exception is raised in its
        turn, and the iterator can go on from the next item.
        """
        if self._awaits_checks:
            raise _checks_not_given()
        run = partial(run_batch, self._arrivals, self._checks, self._on_error, executor)
        batches = batched(each_item(items), batch_length(executor, batch_size))
        return map(unwrap, chain.from_iterable(map(run, batches)))

    def walk(self) -> Ticket:
        """Start an item whose experiments someone else runs: ask `.next`, then `.report`."""
        with self._arrivals.lock:
            return Ticket(self._arrivals, self._arrivals.admit(), self._tickets)

    @property
    def pending(self) -> dict[int, Ticket]:
        """The unfinished items of `walk`, by number. They are saved with the learner."""
        return self._tickets.copy()

    @property
    def certified(self) -> bool:
        """Whether a certificate is in force. Unlike `plan`, this takes no work."""
        return self._arrivals.stages.certified

    @property
    def hopeless(self) -> bool:
        """Whether no realistic number of further items would bring a certificate; see `plan`."""
        return self._arrivals.stages.hopeless

    @property
    def n_items(self) -> int:
        """The items finished, over the learner's whole life."""
        return self._arrivals.n_closed

    @property
    def spent(self) -> float:
        """The cost of every experiment run, over the learner's whole life."""
        return self._arrivals.spent

    @property
    def withdrawals(self) -> tuple[Withdrawal, ...]:
        """For each certificate withdrawn, after how many items, and why."""
        return self._arrivals.stages.withdrawals

    @property
    def plan(self) -> Plan:
        """The best strategy so far, with its bound. Looking, however often, spends no δ."""
        with self._arrivals.lock:
            plan, now = self._last_plan, (self.n_items, self.spent)
            if plan is None or self._arrivals.open or (plan.n_items, plan.spent) != now:
                plan = self._last_plan = self._arrivals.plan()
            return plan

    def facts(self) -> dict[str, str]:
        """Return where the learner stands."""
        learning = "learning" if self._arrivals.stages.settings.certify else "seeking least cost"
        learning += ", with no certificate in reach" * self.hopeless
        facts = {
            "state": "certified" if self.certified else learning,
            "items": f"{self.n_items:,}, costing {self.spent:,.6g}",
            "unfinished": f"{len(self._arrivals.open):,}" * bool(self._arrivals.open),
            "withdrawn": "\n".join(f"after {n:,} items, as {why}" for n, why in self.withdrawals),
        }
        return {label: text for label, text in facts.items() if text}

    def __reduce__(self) -> NoReturn:
        raise BayesPAOError(
            "A copy of a Learner would learn alone. To use other processes, call "
            "learner.map(items, executor=pool); to keep it, call bp.save(learner, path)."
        )

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the learner, without its checks."""
        with self._arrivals.lock:
            return {
                "structure": self.structure.to_record(),
                "has_checks": self._checks is not None or self._awaits_checks,
                "on_error": self._on_error,
                "arrivals": self._arrivals.to_record(),
                "tickets": [ticket.to_record() for ticket in self._tickets.values()],
            }

    @classmethod
    def from_record(cls, record: dict[str, Any], checks: Checks | None = None) -> Self:
        """Resume the learner that `to_record` described.

        Calls that were running then count with the outcomes that they had. Items of `walk` go on,
        and are found in `pending`.
        """
        self, structure = cls.__new__(cls), Structure.from_record(record["structure"])
        self._adopt(structure, checks, record["on_error"])
        self._awaits_checks = record["has_checks"] and checks is None
        resumed = {x["number"]: resume_arrival(x, structure) for x in record["tickets"]}
        self._arrivals = Arrivals.from_record(record["arrivals"], structure, resumed)
        for saved in record["tickets"]:
            Ticket(self._arrivals, resumed[saved["number"]], self._tickets, saved["missing"])
        return self


def _checks_not_given() -> BayesPAOError:
    return BayesPAOError(
        "This learner had checks, which a file cannot hold; give them again, as in "
        "bp.load(path, checks=checks)."
    )
