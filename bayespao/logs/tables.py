"""A log as a table of raw cells, whether it is a DataFrame or a file."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.logs.names import find_columns

type Log = pd.DataFrame | str | os.PathLike[str]


class Table(Protocol):
    """Named columns that are read a batch of rows at a time."""

    title: str
    names: list[str]

    def batches(
        self, columns: Sequence[int], *, outcomes: Sequence[int] = (), together: int | None = None
    ) -> Iterator[pd.DataFrame]:
        """Yield these columns in order of rows, labelled by position and indexed by row.

        The `outcomes` among them hold few distinct values. Rows that agree in the column
        `together` share a batch.
        """

    def has_repeats(self, column: int) -> bool:
        """Return whether two rows may agree in this column."""

    def row_name(self, row: int) -> str:
        """Say where a user finds this row."""


class FrameTable:
    """A DataFrame, as one batch."""

    title = "the log"

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.names = [str(name) for name in frame.columns]

    def batches(
        self, columns: Sequence[int], *, outcomes: Sequence[int] = (), together: int | None = None
    ) -> Iterator[pd.DataFrame]:
        """Yield these columns, labelled and indexed by position."""
        if len(self._frame):
            frame = self._frame.iloc[:, list(columns)].set_axis(list(columns), axis=1)
            yield frame.reset_index(drop=True)

    def has_repeats(self, column: int) -> bool:
        """Return whether two rows agree in this column."""
        return not self._frame.iloc[:, column].is_unique

    def row_name(self, row: int) -> str:
        """Name a row by its label in the index."""
        return f"row {self._frame.index[row : row + 1].tolist()[0]!r}"


@contextmanager
def open_table(log: Log, expected: Collection[str], encoding: str | None) -> Iterator[Table]:
    """Open a log. In a text file, the header is the line that holds most `expected` names."""
    if isinstance(log, pd.DataFrame):
        yield FrameTable(log)
    elif isinstance(log, str | os.PathLike):
        from bayespao.logs.files import open_file

        with open_file(log, expected, encoding) as table:
            yield table
    else:
        raise BayesPAOError(
            f"The log is a {type(log).__name__}; give a pandas DataFrame, or the path of a CSV, "
            "TSV or Parquet file."
        )


def column_of(table: Table, name: object, option: str) -> int:
    """Return the position of the column that an option names."""
    remedy = f"name the right one with the option {option}"
    return find_columns([str(name)], table.names, table.title, remedy)[0]


def cell_error(table: Table, cells: pd.Series, place: int, problem: str) -> BayesPAOError:
    """Return an error that gives the value, row and column of a cell of a batch."""
    value, name = cells.iloc[place : place + 1].tolist()[0], table.names[int(str(cells.name))]
    where = f"{table.row_name(int(cells.index[place]))}, column {name!r}"
    return BayesPAOError(f"In {table.title}, {where}, the value {value!r:.80} {problem}.")
