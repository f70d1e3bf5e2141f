"""Estimating each experiment's cost from the durations in a log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.arguments import one_of
from bayespao.errors import BayesPAOError
from bayespao.logs.counts import NOT_RUN
from bayespao.logs.labels import Places, positions, tidy
from bayespao.logs.layout import expected_names
from bayespao.logs.names import experiments_of, listed, matches
from bayespao.logs.options import ReadOptions
from bayespao.logs.rules import warn
from bayespao.logs.spelling import Spelling, word
from bayespao.logs.tables import Log, Table, open_table
from bayespao.logs.trials import Totals
from bayespao.structure.protocol import DecisionStructure

_CLOCK = r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?"

type Floats = NDArray[np.float64]
type Trials = tuple[Places, Floats]  # experiments and durations; NaN if not timed


def estimate_costs(
    log: Log,
    structure: DecisionStructure | None = None,
    *,
    duration: str | Mapping[str, str] = "duration",
    half_life: float | None = None,
    decimal: str = ".",
    **options: Any,
) -> dict[str, float]:
    """Return the mean duration of each experiment, to serve as a structure's `costs`.

    Every trial counts, repeats too. A row whose outcome says that it did not run is left out.

    Parameters
    ----------
    log
        A DataFrame or a path, as for `read_log`.
    structure
        Says which experiments to time; one that was never timed is then an error. Without it,
        the result has each experiment that was.
    duration
        The column of a long log. For a wide log, a mapping from experiment to column, or with a
        structure, a pattern such as ``"{}_seconds"``. It holds numbers in any unit, or else
        timedeltas or ``H:MM:SS``, which become seconds.
    half_life
        The number of an experiment's later trials that halves the weight of a duration.
    decimal
        The decimal mark of numbers written as text: ``"."`` or ``","``.
    **options
        Those of `read_log`.

    Examples
    --------
    >>> estimate_costs(pd.DataFrame({"experiment": ["a", "b", "a"], "duration": [1, 9, 2]}))
    {'a': 1.5, 'b': 9.0}
    """
    given = ReadOptions.checked(options)
    wanted = None if structure is None else experiments_of(structure)
    columns = _wide_columns(duration, wanted)
    expected = [*expected_names(wanted, given), *map(str, columns.values() or [duration])]
    table = open_table(log, expected, given.encoding)
    timer = _Timer(table, given, one_of("decimal", decimal, (".", ",")))
    if columns:
        names, trials = tuple(columns), timer.wide(columns)
    else:
        experiment = table.column(given.experiment or "experiment", "experiment")
        names = wanted or table.labels(experiment)
        trials = timer.long(experiment, table.column(duration, "duration"), names)
    totals = Totals(names, half_life)
    for experiments, times in trials:
        totals.add(experiments[~np.isnan(times)], times[~np.isnan(times)])
    means = zip(names, totals.sums.tolist(), totals.weights.tolist(), strict=True)
    costs = {name: total / weight for name, total, weight in means if weight}
    if untimed := [name for name in wanted or columns if name not in costs]:
        raise BayesPAOError(
            f"No trial of {listed(untimed)} has a duration in {table.title}; time it at least "
            "once, or leave it out here and give its cost yourself."
        )
    for note in table.notes():
        warn(f"In {table.title}, {note}.")
    return {name: costs[name] for name in wanted or costs}


def _wide_columns(duration: str | Mapping[str, str], names: Sequence[str] | None) -> dict[str, str]:
    if isinstance(duration, Mapping):
        return dict(duration)
    if "{}" not in str(duration):
        return {}
    if not names:
        raise BayesPAOError(f"duration is the pattern {duration!r}; give the structure as well.")
    return {name: duration.replace("{}", name) for name in names}


@dataclass(frozen=True)
class _Timer:
    """Reads the durations of a table's trials, oldest first."""

    table: Table
    options: ReadOptions
    decimal: str

    def wide(self, columns: dict[str, str]) -> Iterator[Trials]:
        timed = {name: self.table.column(column, "duration") for name, column in columns.items()}
        found = matches(list(columns), self.table.names)
        outcomes = {name: at[0] for name, at in found.items() if at and at[0] != timed[name]}
        for frame in self.table.batches(list({*timed.values(), *outcomes.values()})):
            times = [self._durations(frame, x, outcomes.get(name)) for name, x in timed.items()]
            yield np.arange(len(timed)).repeat(len(frame)), np.concatenate(times)

    def long(self, experiment: int, timed: int, names: Sequence[str]) -> Iterator[Trials]:
        table, outcome = self.table, None
        if self.options.outcome or matches(["outcome"], table.names)["outcome"]:
            outcome = table.column(self.options.outcome or "outcome", "outcome")
        for frame in table.batches([i for i in {experiment, timed, outcome} if i is not None]):
            which = positions(frame[experiment], names)[0]
            yield which[which >= 0], self._durations(frame[which >= 0], timed, outcome)

    def _durations(self, frame: pd.DataFrame, column: int, outcome: int | None) -> Floats:
        cells, options = frame[column], self.options
        if outcome is not None:
            spelling = Spelling(options.passed, options.failed, options.not_run)
            cells = cells.where(spelling.decode(frame[outcome]) != NOT_RUN)
        times, given = _numbers(cells, self.decimal)
        for place in np.flatnonzero(given & ~((times >= 0) & (times < np.inf)))[:1]:
            problem = (
                f"is no duration; write a number of at least 0 with {self.decimal!r} as its "
                "decimal mark (the option decimal) and no unit or thousands mark, or leave it blank"
            )
            raise self.table.cell_error(cells, place, problem)
        return times


def _numbers(cells: pd.Series, decimal: str) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the cells as numbers, NaN where they are none, and which cells are not blank."""
    if cells.dtype.kind in "iufm":
        numbers = cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
        times = numbers.to_numpy(float, na_value=np.nan)
        return times, ~np.isnan(times)
    texts = tidy(cells)
    if decimal == ",":
        texts = texts.str.translate(str.maketrans(",.", ".,"))
    times = np.array(pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan))
    given = np.ones(len(texts), bool)
    rest = texts[unread := np.isnan(times)]
    clocks = rest.where(rest.str.fullmatch(_CLOCK), "NaT").tolist()
    times[unread] = pd.to_timedelta(clocks).total_seconds()
    given[unread] = ~rest.isin([text for text in rest.unique() if not word(text)])
    return times, given
