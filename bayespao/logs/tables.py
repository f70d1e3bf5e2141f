"""A log as a table of raw cells, whether it is a DataFrame or a file."""

import os
from collections.abc import Iterator, Sequence

import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.logs.labels import labels
from bayespao.logs.names import find_columns

type Log = pd.DataFrame | str | os.PathLike[str]


class Table:
    """Named columns that are read a batch of rows at a time, as often as need be."""

    title: str
    names: list[str]

    def batches(self, columns: Sequence[int], few: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield these columns in order of rows, labelled by position and indexed by row number.

        Those in `few` hold few distinct values, as outcomes do. No batch is empty.
        """
        raise NotImplementedError

    def row_name(self, row: int) -> str:
        """Say where a user finds this row."""
        return f"row {row}"

    def notes(self) -> list[str]:
        """Say which rules reading has had to apply to the rows."""
        return []

    def column(self, name: object, option: str) -> int:
        """Return the position of the column that an option names."""
        remedy = f"name the right one with the option {option}"
        return find_columns([str(name)], self.names, self.title, remedy)[0]

    def labels(self, column: int) -> tuple[str, ...]:
        """Return the distinct labels of a column but the blank, in order of first appearance."""
        frames = self.batches([column], [column])
        return tuple({x: None for frame in frames for x in labels(frame[column])[1] if x})

    def cell_error(self, cells: pd.Series, place: int, problem: str) -> BayesPAOError:
        """Return an error that gives the value, row and column of a cell of a batch."""
        value, name = cells.iloc[place : place + 1].tolist()[0], self.names[int(str(cells.name))]
        where = f"{self.row_name(int(cells.index[place]))}, column {name!r}"
        return BayesPAOError(f"In {self.title}, {where}, the value {value!r:.80} {problem}.")


class FrameTable(Table):
    """A DataFrame, as one batch."""

    title = "the log"

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.names = [str(name) for name in frame.columns]

    def batches(self, columns: Sequence[int], few: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield these columns, labelled and indexed by position."""
        if len(self._frame):
            frame = self._frame.iloc[:, list(columns)].set_axis(list(columns), axis=1)
            yield frame.reset_index(drop=True)

    def row_name(self, row: int) -> str:
        """Name a row by its label in the index."""
        return f"row {self._frame.index[row : row + 1].tolist()[0]!r}"


def open_table(log: Log, expected: Sequence[str], encoding: str | None) -> Table:
    """Open a log. In a text file, the header is the line that holds most `expected` names."""
    if isinstance(log, pd.DataFrame):
        return FrameTable(log)
    if isinstance(log, str | os.PathLike):
        from bayespao.logs.files import open_file

        return open_file(log, expected, encoding)
    raise BayesPAOError(
        f"The log has the type {type(log).__name__}; wrap it in pandas.DataFrame(...), or give the "
        "path of a CSV, TSV or Parquet file."
    )
