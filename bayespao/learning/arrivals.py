"""Items in flight, which are learned from in the order that they arrived.

Taking items as they finish would favour those that are settled quickly, and break the guarantee.
"""

import threading
from collections import deque
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.course import Lesson, run_everything
from bayespao.learning.interrupts import Uninterrupted
from bayespao.learning.plan import Plan
from bayespao.learning.stages import Stages
from bayespao.logs.counts import NOT_RUN
from bayespao.strategy.orders import written_order
from bayespao.strategy.stepper import Resolution, Walk
from bayespao.structure.structure import Structure

STRIDE = 16  # once certified, items are taken in this many at a time, which is quicker

type Row = NDArray[np.int8]
type Entry = tuple[Row, float, list[int]]  # the outcomes, their cost, and what ran and gave none


class Arrival:
    """One item: its number, its lesson and its walk, and once it is closed its entry."""

    __slots__ = ("closed", "lesson", "number", "walk")

    def __init__(self, number: int, lesson: Lesson) -> None:
        self.number, self.lesson = number, lesson
        self.walk = Walk(*lesson)
        self.closed: Entry | None = None


class Arrivals:
    """The queue between callers, who come and go in any order, and the stages. Thread-safe.

    When more than `patience` closed items wait behind the oldest, it is learned from as it stands.
    It stays open, and its later outcomes count towards the estimates and the cost.
    """

    def __init__(self, stages: Stages, patience: int) -> None:
        self.stages, self.patience = stages, patience
        self.lock = threading.RLock()
        self.open: dict[int, Arrival] = {}
        self.n_closed, self._paid, self._waiting = 0, 0.0, 0
        self._queue: deque[Arrival] = deque()
        self._untallied: list[Row] = []
        self._index = stages.structure.index
        self._blank = b"\xff" * len(self._index)  # NOT_RUN, as int8

    @property
    def spent(self) -> float:
        """The cost of every experiment run, on open items too."""
        with self.lock:
            return self._paid + sum(arrival.walk.cost for arrival in self.open.values())

    def admit(self) -> Arrival:
        """Open the next item."""
        arrival, stages = None, self.stages
        try:
            with self.lock:
                # Only an arrival adds to the queue, so a burst of items may finish in any order.
                if self._waiting > self.patience:
                    self._learn()
                arrival = Arrival(stages.issued, stages.lesson())
                self.open[arrival.number] = arrival
                self._queue.append(arrival)
        except KeyboardInterrupt:
            if arrival is not None:
                self.close(arrival)
            raise
        return arrival

    def close(self, arrival: Arrival, result: Resolution | None = None) -> None:
        """Book an item, and learn from those that no longer wait for an earlier one.

        Without `result`, the item is booked as its walk stands. Closing it again does no harm.
        """
        with self.lock:
            if arrival.closed is None:
                entry = self._so_far(arrival) if result is None else self._entry(result)
                queue = self._queue
                # Python handles Ctrl-C after calls and in loops, so it cannot split these lines.
                arrival.closed = entry
                del self.open[arrival.number]
                self.n_closed += 1
                self._paid += entry[1]
                self._waiting += 1 if queue and arrival.number >= queue[0].number else 0
                self._untallied.append(entry[0])
            if self.n_closed % STRIDE == 0 or not self.stages.certified:
                self._learn(patient=True)

    def plan(self) -> Plan:
        """Return the plan so far."""
        with self.lock, Uninterrupted():
            self._tally()
            return self.stages.plan(self.n_closed, self.spent)

    def _entry(self, result: Resolution) -> Entry:
        cells, index = bytearray(self._blank), self._index
        for name, passed in result.outcomes.items():
            cells[index[name]] = passed
        return np.frombuffer(cells, np.int8), result.cost, [index[name] for name in result.errors]

    def _so_far(self, arrival: Arrival) -> Entry:
        """Count the awaited experiment as lost: it may be slow because of its outcome."""
        if arrival.closed:
            return arrival.closed
        awaited = arrival.walk.next
        row, cost, lost = self._entry(arrival.walk.result)
        if awaited is not None and row[self._index[awaited]] == NOT_RUN:
            lost = sorted({*lost, self._index[awaited]})
        return row, cost, lost

    def _tally(self) -> None:
        for row in self._untallied:
            self.stages.tally.add(row)
        self._untallied.clear()

    def _learn(self, *, patient: bool = False) -> None:
        """Pass on the closed items at the front, and unless `patient` those that hold up others."""
        queue = self._queue
        with Uninterrupted():
            self._tally()
            while queue and (queue[0].closed or (not patient and self._waiting > self.patience)):
                arrival = queue.popleft()
                row, cost, lost = arrival.closed or self._so_far(arrival)
                self._waiting -= arrival.closed is not None
                followed_up = arrival.lesson.follow_up is not None
                self.stages.observe(arrival.number, row, cost, lost, followed_up)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds the queue."""
        with self.lock, Uninterrupted():
            self._tally()
            queued = {arrival.number: arrival for arrival in self._queue}
            items = [arrival for _, arrival in sorted((queued | self.open).items())]
            so_far = [self._so_far(arrival) for arrival in items]
            return {
                "stages": self.stages.to_record(),
                "patience": self.patience,
                "n_closed": self.n_closed,
                "paid": self._paid,
                "rows": np.array([row for row, _, _ in so_far], np.int8),
                "items": [
                    {
                        "number": arrival.number,
                        "cost": cost,
                        "lost": lost,
                        "followed_up": arrival.lesson.follow_up is not None,
                        "queued": arrival.number in queued,
                        "open": arrival.closed is None,
                    }
                    for arrival, (_, cost, lost) in zip(items, so_far, strict=True)
                ],
            }

    @classmethod
    def from_record(
        cls, record: dict[str, Any], structure: Structure, resumed: Mapping[int, Arrival]
    ) -> Self:
        """Rebuild the queue. Open items go on as in `resumed`, or are closed as they stood."""
        self = cls(Stages.from_record(record["stages"], structure), record["patience"])
        self.n_closed, self._paid = record["n_closed"], record["paid"]
        idle = written_order(structure)
        orphans = []
        for item, row in zip(record["items"], record["rows"], strict=True):
            lesson = Lesson(idle, run_everything if item["followed_up"] else None)
            arrival = resumed.get(item["number"]) or Arrival(item["number"], lesson)
            if item["queued"]:
                self._queue.append(arrival)
            if not item["open"]:
                arrival.closed = row, item["cost"], item["lost"]
                self._waiting += 1
                continue
            self.open[arrival.number] = arrival
            if arrival.number not in resumed:
                outcomes = {x: bool(row[i]) for x, i in self._index.items() if row[i] != NOT_RUN}
                lost = {structure.experiments[i]: BaseException() for i in item["lost"]}
                orphans.append((arrival, Resolution(None, item["cost"], outcomes, lost)))
        for orphan in orphans:
            self.close(*orphan)
        return self
