"""The paper's oracle: it hands out items, runs a lesson on them, and keeps the accounts."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.learning.course import Lesson
from bayespao.logs.counts import NOT_RUN, PASS
from bayespao.logs.read import outcome_matrix
from bayespao.logs.tally import Tally, batch_size
from bayespao.strategy.evaluate import trace
from bayespao.strategy.stepper import Checks, Walk
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure

_LIVE_BATCH = 256


class Oracle:
    """Items from an iterable, or from a DataFrame of outcomes in random order.

    Parameters
    ----------
    last_start
        No item starts once more than this has been spent.

    Attributes
    ----------
    tot, suc
        The runs and the passes of each experiment, as in Figure 4.
    stopped
        Why it gave fewer items than it was asked for, once it has.
    """

    def __init__(
        self,
        structure: DecisionStructure,
        items: Iterable[Any] | pd.DataFrame,
        checks: Checks | None,
        *,
        max_items: float,
        last_start: float,
        rng: np.random.Generator,
    ) -> None:
        self.structure, self.checks = structure, checks
        self.max_items, self.last_start = max_items, last_start
        self.tally = Tally(structure.experiments)
        self.tot, self.suc = np.zeros((2, len(structure.experiments)), np.int64)
        self.spent = 0.0
        self.stopped: str | None = None
        if isinstance(items, pd.DataFrame) and checks is None:
            self._matrix = outcome_matrix(structure, items)
            self._order = rng.permutation(len(self._matrix))
            self._run, self._batch = self._read, batch_size(len(self.tot))
        else:
            self._items = iter(items)
            self._run, self._batch = self._perform, _LIVE_BATCH

    @property
    def n_items(self) -> int:
        """Items used so far."""
        return self.tally.n_logged

    def sample(self, lesson: Lesson, wanted: int) -> Cells:
        """Run the lesson on up to `wanted` items, a batch at most, and return their outcomes."""
        size = int(min(wanted, self._batch, self.max_items - self.n_items))
        rows = self._run(lesson, size)
        self.tally.add_rows(rows)
        self.tot += np.count_nonzero(rows != NOT_RUN, axis=0)
        self.suc += np.count_nonzero(rows == PASS, axis=0)
        if len(rows) < size:
            broke = self.spent > self.last_start
            self.stopped = "max_cost was reached" if broke else "the items ran out"
        elif not size:
            self.stopped = "max_items was reached"
        return rows

    def _perform(self, lesson: Lesson, size: int) -> Cells:
        rows: list[Cells] = []
        for item in islice(self._items, size * (self.spent <= self.last_start)):
            walk = Walk(*lesson)
            try:
                self.spent += walk.run(item, self.checks).cost
            except BaseException as error:
                error.add_note(f"On item {self.n_items + len(rows):,}, counting from 0.")
                raise
            rows.append(walk.row())
            if self.spent > self.last_start:
                break
        return np.array(rows, np.int8).reshape(-1, len(self.tot))

    def _read(self, lesson: Lesson, size: int) -> Cells:
        places = self._order[self.n_items : self.n_items + size]
        labels = self._matrix.take(places, axis=0)
        asked, costs = self._asked(lesson, labels)
        before = self.spent + np.concatenate([[0.0], np.nan_to_num(costs).cumsum()])
        used = int(np.searchsorted(before[:-1], self.last_start, "right"))
        labels, asked = labels[:used], asked[:used]
        if (gaps := asked & (labels == NOT_RUN)).any():
            row, column = np.argwhere(gaps)[0]
            raise BayesPAOError(
                f"Item {places[row]:,} of the DataFrame, counting from 0, has no outcome for "
                f"{self.structure.experiments[column]!r}, which the paper's method must run. "
                "For a log with gaps, use bp.fit."
            )
        self.spent = float(before[used])
        return np.where(asked, labels, np.int8(NOT_RUN))

    def _asked(
        self, lesson: Lesson, labels: Cells
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Return the cells that the lesson runs, and what each row costs."""
        if lesson.follow_up and isinstance(self.structure, Structure):
            allowed = self.structure.resolve(labels)[1] == PASS
            return allowed, self.structure.spent(allowed.view(np.int8) - 1)
        _, costs, asked = trace(lesson.strategy, lesson.strategy.table, labels, mark=True)
        return asked, costs
