"""Any log as a stream of batches of items, with the stated rules applied."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.logs.counts import NOT_RUN
from bayespao.logs.labels import labels
from bayespao.logs.layout import Long, Wide, expected_names, find_layout
from bayespao.logs.names import listed, loose, near_misses
from bayespao.logs.options import ReadOptions
from bayespao.logs.rules import Rules, warn
from bayespao.logs.spelling import UNREADABLE, Spelling
from bayespao.logs.tables import Log, Table, cell_error, column_of, open_table
from bayespao.logs.tally import batch_size
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure

type Places = NDArray[np.intp]


class Batch(NamedTuple):
    """Some items' outcomes, and for each item the row, identifier and group where it first is."""

    experiments: tuple[str, ...]
    outcomes: Cells
    rows: pd.Index
    items: pd.Series | None
    groups: pd.Series | None


def stream_items(
    log: Log, structure: DecisionStructure | None, options: dict[str, Any], group: str | None = None
) -> Iterator[Batch]:
    """Yield the items of a log in order of first appearance, then warn of any rule applied."""
    settings = ReadOptions.checked(options)
    experiments = None if structure is None else tuple(structure.experiments)
    with open_table(log, expected_names(experiments, settings), settings.encoding) as table:
        if not table.names and not any(len(batch.index) for batch in table.batches([])):
            return
        reader = _Reader(table, settings, group)
        layout = find_layout(table, experiments, settings)
        if isinstance(layout, Long):
            batches = reader.long(layout, experiments)
        else:
            batches = reader.wide(layout, experiments)
        for batch in batches:
            if isinstance(structure, Structure) and structure.requires:
                outcomes = reader.rules.within_preconditions(structure, batch.outcomes)
                batch = batch._replace(outcomes=outcomes)
            yield batch
    reader.rules.report(table.title)
    if reader.spelling.dash_is_doubtful:
        warn(
            f"In {table.title}, '-' is read as a failure, though there is no '+'; "
            "if it means not run, give it as the option not_run."
        )


class _Reader:
    """Turns the batches of one table into batches of items."""

    def __init__(self, table: Table, options: ReadOptions, group: str | None) -> None:
        self.table = table
        self.spelling = Spelling(options.passed, options.failed, options.not_run)
        self.rules = Rules(options.repeats)
        self.group = None if group is None else column_of(table, group, "group")

    def wide(self, layout: Wide, experiments: tuple[str, ...] | None) -> Iterator[Batch]:
        table, item = self.table, layout.item
        columns = layout.columns if experiments else self._outcome_columns(layout.columns)
        names = experiments or tuple(table.names[i] for i in columns)
        together = item if item is not None and table.has_repeats(item) else None
        for frame in table.batches(self._with(*columns, item), outcomes=columns, together=together):
            outcomes = np.stack([self._decode(frame[i]) for i in columns]).T
            if together is None:
                yield self._batch(names, outcomes, frame, item)
                continue
            which = self._item_numbers(frame[together], blank_allowed=True)
            self.rules.merged_rows += len(which) - int(which.max()) - 1
            rows, positions = np.nonzero(outcomes != NOT_RUN)
            trials = rows, positions, outcomes[rows, positions]
            yield from self._gather(names, frame, together, which, trials)

    def long(self, layout: Long, experiments: tuple[str, ...] | None) -> Iterator[Batch]:
        names = experiments or self._experiments_named(layout.experiment)
        columns, met = self._with(layout.item, layout.experiment, layout.outcome), {}
        for frame in self.table.batches(columns, together=layout.item):
            which = self._item_numbers(frame[layout.item], blank_allowed=False)
            positions, written = _positions(frame[layout.experiment], names)
            met |= written
            for place in np.flatnonzero(positions == -2)[:1]:
                raise cell_error(self.table, frame[layout.experiment], place, "names no experiment")
            (rows,) = np.nonzero(positions >= 0)
            codes = self._decode(frame[layout.outcome].iloc[rows])
            rows, codes = rows[codes != NOT_RUN], codes[codes != NOT_RUN]
            yield from self._gather(
                names, frame, layout.item, which, (rows, positions[rows], codes)
            )
        self._report_absent(names, met)

    def _with(self, *columns: int | None) -> list[int]:
        return list(dict.fromkeys(i for i in (*columns, self.group) if i is not None))

    def _decode(self, cells: pd.Series) -> Cells:
        codes = self.spelling.decode(cells)
        if codes.max(initial=NOT_RUN) == UNREADABLE:
            problem = f"is no outcome; {self.spelling.advice()}"
            raise cell_error(self.table, cells, int(codes.argmax()), problem)
        return codes

    def _item_numbers(self, cells: pd.Series, *, blank_allowed: bool) -> Places:
        """Return each row's item, numbered as they first appear. A blank is an item of its own."""
        which = labels(cells)[0]
        (blank,) = np.nonzero(which < 0)
        if not len(blank):
            return which
        if not blank_allowed:
            raise cell_error(self.table, cells, blank[0], "names no item; fill it in")
        which[blank] = -1 - blank
        return pd.factorize(which)[0]

    def _gather(
        self,
        names: tuple[str, ...],
        frame: pd.DataFrame,
        item: int,
        which: Places,
        trials: tuple[Places, Places, Cells],
    ) -> Iterator[Batch]:
        """Yield a row for each item, from trials given as (row, experiment, outcome)."""
        rows, positions, codes = trials
        cells, n = which[rows] * len(names) + positions, len(names)
        if self.rules.repeats == "error":
            for place in np.flatnonzero(pd.Index(cells).duplicated())[:1]:
                problem = (
                    f"repeats a trial of {names[positions[place]]!r}; choose a rule in repeats"
                )
                raise cell_error(self.table, frame[item], rows[place], problem)
        (first,) = np.nonzero(np.diff(np.maximum.accumulate(which), prepend=-1))
        order = np.argsort(which[rows], kind="stable")
        cells, codes, step = cells[order], codes[order], batch_size(n)
        owners = which[rows[order]]
        for start in range(0, len(first), step):
            heads = frame.iloc[first[start : start + step]]
            part = slice(*np.searchsorted(owners, [start, start + step]))
            outcomes = self.rules.one_outcome_each(
                cells[part] - start * n, codes[part], len(heads) * n
            )
            yield self._batch(names, outcomes.reshape(-1, n), heads, item)

    def _batch(
        self, names: tuple[str, ...], outcomes: Cells, frame: pd.DataFrame, item: int | None
    ) -> Batch:
        items, groups = (None if i is None else frame[i] for i in (item, self.group))
        if groups is not None:
            for place in np.flatnonzero(labels(groups)[0] < 0)[:1]:
                raise cell_error(self.table, groups, place, "names no group; fill it in")
        return Batch(names, outcomes, frame.index, items, groups)

    def _outcome_columns(self, candidates: list[int]) -> list[int]:
        """Return the columns whose first cells are mostly outcomes, where no structure says."""
        head = next(self.table.batches(candidates), pd.DataFrame(columns=candidates))[:1000]
        columns = [
            i for i in candidates if self.table.names[i] and _holds_outcomes(head[i], self.spelling)
        ]
        if not columns:
            raise BayesPAOError(
                f"No column of {self.table.title} holds outcomes ({listed(self.table.names)}); "
                f"{self.spelling.advice()}."
            )
        return columns

    def _experiments_named(self, column: int) -> tuple[str, ...]:
        batches = self.table.batches([column])
        return tuple({name: None for batch in batches for name in labels(batch[column])[1]})

    def _report_absent(self, names: tuple[str, ...], met: dict[str, int]) -> None:
        present = set(met.values())
        if met and (absent := [name for i, name in enumerate(names) if i not in present]):
            missing = near_misses(absent, [name for name, i in met.items() if i < 0])
            if len(absent) == len(names):
                raise BayesPAOError(
                    f"No row of {self.table.title} is a trial of {missing}; "
                    f"it names {listed([*met])}."
                )
            warn(f"No row of {self.table.title} is a trial of {missing}; this is read as not run.")


def _positions(cells: pd.Series, names: Sequence[str]) -> tuple[Places, dict[str, int]]:
    """Return the experiment of each cell and of each label: -1 for another one, -2 for a blank."""
    which, written = labels(cells)
    known = {loose(name): i for i, name in enumerate(names)} | {x: i for i, x in enumerate(names)}
    places = [known.get(name, known.get(loose(name), -1)) for name in written]
    return np.array([*places, -2])[which], dict(zip(written, places, strict=True))


def _holds_outcomes(cells: pd.Series, spelling: Spelling) -> bool:
    codes = spelling.decode(cells)
    readable, unreadable = np.isin(codes, (0, 1)).sum(), (codes == UNREADABLE).sum()
    return bool(readable > unreadable or not unreadable)
