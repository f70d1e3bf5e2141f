"""Resolving a batch of items at once, with a result that does not depend on who runs them.

Every item of a batch gets its lesson before any runs, and is booked in the order of the batch.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from typing import Any
from uuid import UUID, uuid4

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError
from bayespao.learning.arrivals import Arrival, Arrivals
from bayespao.learning.course import Lesson
from bayespao.strategy.stepper import Checks, OnError, Resolution, Walk

PARALLEL_BATCH = 32

type Outcome = tuple[Resolution, BaseException | None]


@dataclass(frozen=True)
class _Job:
    """One item's work. It returns an exception, so that what was paid before it comes back too."""

    lesson: Lesson
    item: Any
    checks: Checks | None
    on_error: OnError
    identity: UUID = field(default_factory=uuid4)  # Dask runs equal jobs only once

    def __call__(self) -> Outcome:
        walk = Walk(*self.lesson)
        try:
            return walk.run(self.item, self.checks, on_error=self.on_error), None
        except BaseException as error:
            return walk.result, error


def batch_length(executor: Executor | None, batch_size: int | None) -> int:
    """Return `batch_size`, checked; without it, one item at a time unless there is an executor."""
    if executor is not None and not isinstance(executor, Executor):
        raise BayesPAOError(
            f"executor is {executor!r:.80}; give a concurrent.futures.Executor, such as a "
            "ThreadPoolExecutor or a Dask client's get_executor()."
        )
    if batch_size is None:
        return 1 if executor is None else PARALLEL_BATCH
    return whole_number("batch_size", batch_size, low=1)


def each_item(items: Iterable[Any]) -> Iterator[Any]:
    """Iterate over `items`, unless that would give letters, keys or the names of columns."""
    if hasattr(items, "columns"):
        raise BayesPAOError(
            f"items is a {type(items).__name__}; give its rows, shuffled in case they are sorted, "
            "as in frame.sample(frac=1).to_dict('records'), or give a pandas DataFrame to bp.pao."
        )
    if isinstance(items, str | bytes | PathLike | Mapping) or not isinstance(items, Iterable):
        raise BayesPAOError(
            f"items is {items!r:.80}; give an iterable of items. For a log in a file, use bp.fit."
        )
    return iter(items)


def run_batch(
    arrivals: Arrivals,
    checks: Checks | None,
    on_error: OnError,
    executor: Executor | None,
    items: Sequence[Any],
) -> list[Outcome]:
    """Resolve and book all of `items`, also those after one that raises."""
    batch: list[Arrival] = []
    futures: dict[Arrival, Future[Outcome]] = {}
    outcomes: list[Outcome] = []
    try:
        with arrivals.lock:
            batch.extend(arrivals.admit() for _ in items)
        if executor is not None:
            for arrival, item in zip(batch, items, strict=True):
                futures[arrival] = executor.submit(_Job(arrival.lesson, item, checks, on_error))
        for arrival, item in zip(batch, items, strict=True):
            if executor is None:
                outcomes.append(_run_here(arrival.walk, item, checks, on_error))
            else:
                outcomes.append(futures[arrival].result())
            arrivals.close(arrival, outcomes[-1][0])
    except BaseException:
        # Jobs are not cancelled, as an executor may be unable to tell which have been paid for.
        for arrival in batch:
            if arrival in futures:
                futures[arrival].add_done_callback(partial(_book_late, arrivals, arrival))
            else:
                arrivals.close(arrival)
        raise
    return outcomes


def unwrap(outcome: Outcome) -> Resolution:
    """Return an item's result, or raise its exception."""
    result, error = outcome
    if isinstance(error, StopIteration):  # which would pass for the end of the items
        raise RuntimeError("A check raised StopIteration.") from error
    if error is not None:
        raise error
    return result


def _run_here(walk: Walk, item: Any, checks: Checks | None, on_error: OnError) -> Outcome:
    try:
        return walk.run(item, checks, on_error=on_error), None
    except Exception as error:
        return walk.result, error


def _book_late(arrivals: Arrivals, arrival: Arrival, future: Future[Outcome]) -> None:
    try:
        result, _ = future.result()
    except BaseException as error:  # any experiment may have run, and none gave an outcome
        result = Resolution(None, 0.0, {}, dict.fromkeys(arrivals.stages.structure.costs, error))
    arrivals.close(arrival, result)
