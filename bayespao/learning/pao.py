"""The PAO algorithm: run experiments until a strategy is probably approximately optimal."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from bayespao.arguments import number, one_of, whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.priors import PriorsLike
from bayespao.learning.batches import batch_length, each_item
from bayespao.learning.goal import Goal
from bayespao.learning.learner import Learner
from bayespao.learning.plan import Plan
from bayespao.logs.counts import NOT_RUN, PASS
from bayespao.progress import progress_bar
from bayespao.seeds import fixed_seed
from bayespao.strategy.stepper import Checks, OnError
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    import pandas as pd

type Method = Literal["adaptive", "paper", "paper-oracle"]

_ROWS_AT_A_TIME = 256


def pao(
    structure: DecisionStructure,
    items: "Iterable[Any] | pd.DataFrame",
    checks: Checks | None = None,
    *,
    epsilon: float | None = None,
    rel_epsilon: float = 0.05,
    delta: float = 0.05,
    independent: bool = False,
    method: Method = "adaptive",
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    max_items: int | None = None,
    max_cost: float | None = None,
    on_error: OnError = "raise",
    executor: Executor | None = None,
    batch_size: int | None = None,
    random_seed: int | np.random.Generator | None = 0,
    progressbar: bool = True,
) -> Plan:
    """Learn a strategy whose regret is at most ε with probability at least 1 − δ.

    It stops once that is certified, when the items run out, or at a budget, and each time returns
    its best plan, with a true bound. With no budget and no known end to the items, it also stops
    if a certificate proves out of reach. To use the verdicts, or go on later, use a `Learner`.

    Parameters
    ----------
    structure
        What to decide. The paper's methods also take a `DecisionStructure`.
    items
        Independent draws from one population: any iterable, possibly endless, which is read in
        its own order, or a DataFrame, whose rows are read in random order.
    checks
        For each name, a function of the item that returns True or False. Without them, an
        outcome is ``item[name]``, and a DataFrame is a log as `read_log` reads it.
    epsilon, rel_epsilon, delta, independent, priors, known, on_error
        As in `Learner`.
    method
        ``"adaptive"`` stops as soon as the data allow. ``"paper"`` is Figure 4 of Greiner and
        Orponen, and ``"paper-oracle"`` is their section 3.2; both assume independence.
    max_items, max_cost
        Budgets. No item is started that could take the cost past `max_cost`.
    executor, batch_size
        Run batches of items in parallel, as `Learner.map` does.

    Notes
    -----
    An exception from a check, or Ctrl-C, propagates. With the adaptive method, it carries what
    was learned as its attribute ``plan_so_far``.

    Examples
    --------
    >>> either = Structure("a | b", costs={"a": 4, "b": 1})
    >>> checks = {"a": lambda x: x % 5 == 0, "b": lambda x: x % 2 == 0}
    >>> plan = pao(either, range(1000), checks, epsilon=0.5)
    >>> plan.certified, plan.strategy.next({})
    (True, 'b')
    """
    one_of("method", method, ("adaptive", "paper", "paper-oracle"))
    size, seed = batch_length(executor, batch_size), fixed_seed(random_seed)
    max_items = None if max_items is None else whole_number("max_items", max_items)
    max_cost = None if max_cost is None else number("max_cost", max_cost)
    aims: dict[str, Any] = {"epsilon": epsilon, "rel_epsilon": rel_epsilon, "delta": delta}
    aims |= {"independent": independent, "priors": priors, "known": known}
    from_log = checks is None and _is_frame(items)
    if method != "adaptive":
        if executor is not None or size > 1 or on_error != "raise":
            raise BayesPAOError(
                f"method={method!r} takes one item at a time, and needs every outcome that it asks "
                "for; leave out executor, batch_size and on_error."
            )
        from bayespao.learning.paper import paper_pao

        return paper_pao(
            structure,
            items if from_log else _stream(structure, items, checks, seed),
            checks,
            Goal(**aims),
            method=method,
            max_items=max_items,
            max_cost=max_cost,
            random_seed=seed,
            progressbar=progressbar,
        )

    learner = Learner(
        cast(Structure, structure),
        checks,
        **aims,
        on_error=on_error,
        false_alarm=None,
        random_seed=seed,
    )
    stream = _stream(structure, items, checks, seed)
    total = len(items) if max_items is None and isinstance(items, Sized) else max_items
    try:
        with progress_bar("Learning", total=total, show=progressbar) as advance:
            while not learner.certified:
                if total is None and max_cost is None and learner.hopeless:
                    return _stopped(learner.plan, "It gave up, as no budget was set")
                room, stop = _room(learner, max_items, max_cost)
                batch = list(islice(stream, int(min(size, room))))
                if not batch:
                    return _stopped(learner.plan, stop if room < 1 else "The items ran out")
                if from_log:
                    _look_up(learner, batch)
                else:
                    list(learner.map(batch, executor=executor, batch_size=size))
                advance(learner.n_items)
    except BaseException as error:
        vars(error)["plan_so_far"] = _stopped(learner.plan, "Learning was interrupted")
        error.add_note("What bp.pao had learned is in this exception's .plan_so_far.")
        raise
    return learner.plan


def _room(learner: Learner, max_items: int | None, max_cost: float | None) -> tuple[float, str]:
    """Return how many more items surely fit the budgets, and what to say when none does."""
    limits, dearest = [(math.inf, "")], learner.structure.total_cost
    if max_items is not None:
        limits.append((max_items - learner.n_items, f"It reached max_items={max_items:,}"))
    if max_cost is not None and dearest:
        room = max(max_cost - learner.spent, 0) / dearest
        limits.append((room, f"Another item could have passed max_cost={max_cost:,g}"))
    return min(limits)


def _stopped(plan: Plan, why: str) -> Plan:
    return plan if plan.certified else replace(plan, reason=f"{why}. {plan.reason}")


def _look_up(learner: Learner, rows: list[dict[str, bool]]) -> None:
    """Answer the learner from rows of a log. A missing cell costs nothing and gives nothing."""
    for ticket, row in [(learner.walk(), row) for row in rows]:
        while (name := ticket.next) is not None:
            if name in row:
                ticket.report(row[name])
            else:
                ticket.report_missing()


def _is_frame(items: object) -> bool:
    # There is no DataFrame until pandas is imported, and a stream of items should not wait for it.
    return "pandas" in sys.modules and isinstance(items, sys.modules["pandas"].DataFrame)


def _stream(
    structure: DecisionStructure, items: Any, checks: Checks | None, seed: int
) -> Iterator[Any]:
    """Return the items in the order to learn from them: a sorted log would break the guarantee."""
    if not _is_frame(items):
        return each_item(items)
    frame, rng = cast("pd.DataFrame", items), np.random.default_rng(seed)
    if checks is not None:
        order = rng.permutation(len(frame))
        parts = np.split(order, range(_ROWS_AT_A_TIME, len(frame), _ROWS_AT_A_TIME))
        # As objects, the cells keep their own types: whole numbers do not turn into floats.
        return (row for part in parts for _, row in frame.iloc[part].astype(object).iterrows())
    from bayespao.logs.read import outcome_matrix

    rows, names = outcome_matrix(structure, frame), structure.experiments
    return (
        {
            x: cell == PASS
            for x, cell in zip(names, rows[i].tolist(), strict=True)
            if cell != NOT_RUN
        }
        for i in rng.permutation(len(rows))
    )
