"""Any log as a stream of batches of items, with the stated rules applied."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.logs.batch import Batch
from bayespao.logs.counts import NOT_RUN
from bayespao.logs.labels import BLANK, OTHER, positions, tidy
from bayespao.logs.layout import Long, Wide, expected_names, find_layout
from bayespao.logs.names import experiments_of, listed, near_misses
from bayespao.logs.options import ReadOptions
from bayespao.logs.regroup import by_item, survey
from bayespao.logs.rules import Rules, warn
from bayespao.logs.spelling import UNREADABLE, Spelling
from bayespao.logs.tables import Log, open_table
from bayespao.logs.tally import batch_size
from bayespao.progress import progress_bar
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure


class ItemStream:
    """The items of a log in order of first appearance. Iterate once; warnings come at the end.

    Parameters
    ----------
    options
        Those of `read_log`.
    group
        A column whose values the batches carry as `groups`.
    identified
        Whether the batches must carry the log's identifiers as `items`.
    """

    def __init__(
        self,
        log: Log,
        structure: DecisionStructure | None,
        options: dict[str, Any],
        *,
        group: str | None = None,
        identified: bool = False,
    ) -> None:
        self._options = given = ReadOptions.checked(options)
        self._structure, self._identified = structure, identified
        self._spelling = Spelling(given.passed, given.failed, given.not_run)
        self._rules = Rules(given.repeats)
        wanted = None if structure is None else experiments_of(structure)
        self._table = table = open_table(log, expected_names(wanted, given), given.encoding)
        if not table.names and not (isinstance(log, pd.DataFrame) and len(log) == 0):
            raise BayesPAOError(
                f"There is nothing in {table.title}, not even a header; fill it in."
            )
        self._layout: Wide | Long = Wide([], None)
        if table.names:
            self._layout = find_layout(table, wanted, given, self._spelling)
        self._group = None if group is None else table.column(group, "group")
        self._named: dict[str, int] = {}
        self.experiments: tuple[str, ...] = wanted or self._experiments_found()

    def __iter__(self) -> Iterator[Batch]:
        structure, done = self._structure, 0
        with progress_bar("Reading items", show=self._options.progressbar) as advance:
            for batch in self._items():
                if isinstance(structure, Structure) and structure.requires:
                    outcomes = self._rules.within_preconditions(structure, batch.outcomes)
                    batch = replace(batch, outcomes=outcomes)
                advance(done := done + len(batch))
                yield batch
        self._report()

    def rows(self) -> Iterator[Batch]:
        """Yield the rows as they were logged, with no rule for repeats or preconditions."""
        layout = self._layout
        if isinstance(layout, Long):
            yield from self._long_rows(layout)
        else:
            yield from self._wide_rows(layout.columns, None)
        self._report()

    def _experiments_found(self) -> tuple[str, ...]:
        if isinstance(self._layout, Wide):
            return tuple(self._table.names[i] for i in self._layout.columns)
        return self._table.labels(self._layout.experiment)

    def _items(self) -> Iterator[Batch]:
        layout = self._layout
        if isinstance(layout, Long):
            seen = survey(self._table, layout.item)
            return by_item(self._long_rows(layout), self._gather, seen, 1)
        if layout.item is None or (seen := survey(self._table, layout.item)).distinct:
            return self._wide_rows(layout.columns, layout.item if self._identified else None)
        rows = self._wide_rows(layout.columns, layout.item)
        return by_item(rows, self._gather, seen, len(layout.columns))

    def _frames(self, few: list[int], item: int | None) -> Iterator[pd.DataFrame]:
        columns = dict.fromkeys(i for i in (*few, item, self._group) if i is not None)
        return self._table.batches(list(columns), few)

    def _wide_rows(self, columns: list[int], item: int | None) -> Iterator[Batch]:
        for frame in self._frames(columns, item):
            outcomes = np.stack([self._decode(frame[i]) for i in columns]).T
            items = None if item is None else tidy(frame[item])
            yield Batch(frame.index.to_numpy(), outcomes, items, self._groups(frame))

    def _long_rows(self, layout: Long) -> Iterator[Batch]:
        for frame in self._frames([layout.experiment, layout.outcome], layout.item):
            items = self._filled(frame[layout.item], "item")
            places, named = positions(frame[layout.experiment], self.experiments)
            self._named |= named
            for row in np.flatnonzero(places == BLANK)[:1]:
                problem = "names no experiment; fill it in"
                raise self._table.cell_error(frame[layout.experiment], row, problem)
            outcomes, ours = np.full((len(frame), 1), NOT_RUN, np.int8), places != OTHER
            outcomes[ours, 0] = self._decode(frame[layout.outcome][ours])
            yield Batch(frame.index.to_numpy(), outcomes, items, self._groups(frame), places)

    def _decode(self, cells: pd.Series) -> Cells:
        codes = self._spelling.decode(cells)
        if codes.max(initial=NOT_RUN) == UNREADABLE:
            problem = f"is no outcome; {self._spelling.advice()}"
            raise self._table.cell_error(cells, int(codes.argmax()), problem)
        return codes

    def _groups(self, frame: pd.DataFrame) -> pd.Series | None:
        return None if self._group is None else self._filled(frame[self._group], "group")

    def _filled(self, cells: pd.Series, role: str) -> pd.Series:
        tidied = tidy(cells)
        if tidied.dtype.kind == "O":
            for row in np.flatnonzero(tidied == "")[:1]:
                raise self._table.cell_error(cells, row, f"names no {role}; fill it in")
        return tidied

    def _gather(self, rows: Batch) -> Iterator[Batch]:
        """Yield one entry for each item, from all of its rows."""
        which, n = rows.item_numbers(), len(self.experiments)
        (first,) = np.nonzero(np.diff(np.maximum.accumulate(which), prepend=-1))
        if rows.positions is None:
            self._rules.merged_rows += len(rows) - len(first)
            if len(rows) == len(first):
                yield rows
                return
        order = np.argsort(which, kind="stable")
        which, rows, heads = which[order], rows[order], replace(rows[first], positions=None)
        for start in range(0, len(heads), step := batch_size(n)):
            part = slice(*np.searchsorted(which, [start, start + step]))
            some, items = rows[part], heads[start : start + step]
            row, column = np.nonzero(some.outcomes != NOT_RUN)
            experiment = column if some.positions is None else some.positions[row]
            cells = (which[part][row] - start) * n + experiment
            if self._rules.repeats == "error":
                for trial in np.flatnonzero(pd.Index(cells).duplicated())[:1]:
                    raise self._repeat_error(some[row[trial : trial + 1]], experiment[trial])
            codes = self._rules.one_outcome_each(cells, some.outcomes[row, column], len(items) * n)
            yield replace(items, outcomes=codes.reshape(-1, n))

    def _repeat_error(self, trial: Batch, experiment: int) -> BayesPAOError:
        assert trial.items is not None
        name = self.experiments[experiment]
        problem = f"has a second trial of {name!r}; remove one, or choose a rule with repeats"
        return self._table.cell_error(trial.items.set_axis(trial.rows), 0, problem)

    def _report(self) -> None:
        present, title = set(self._named.values()), self._table.title
        for note in [*self._table.notes(), *self._rules.notes(), *self._spelling.notes()]:
            warn(f"In {title}, {note}.")
        absent = [name for i, name in enumerate(self.experiments) if i not in present]
        if self._named and absent:
            others = [name for name, place in self._named.items() if place == OTHER]
            problem = f"No row of {title} is a trial of {near_misses(absent, others)}"
            if len(absent) == len(self.experiments):
                raise BayesPAOError(f"{problem}; it names {listed(others)}.")
            warn(f"{problem}; this is read as not run.")
