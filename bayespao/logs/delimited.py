"""CSV and its kin, read a block of lines at a time.

Arrow parses a block in which each line is one whole row. A block with a blank line, a short row or
a line break in a cell goes through the csv module, which can say what line it is on.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from io import StringIO
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.logs.blocks import Block, parse_block
from bayespao.logs.header import LINES_SEARCHED, as_names, find_header, records
from bayespao.logs.tables import Table

BLOCK_CHARACTERS = 2**22


class DelimitedTable(Table):
    """A text file, whose rows are numbered by line."""

    def __init__(
        self,
        title: str,
        text: Callable[[], AbstractContextManager[TextIO]],
        expected: Sequence[str],
    ) -> None:
        self.title, self._text = title, text
        with text() as file:
            lines = list(islice(file, LINES_SEARCHED))
        self.names, self._separator, self._header_line = find_header(lines, expected)
        self._header_text = lines[self._header_line - 1] if self.names else ""
        self._short = self._first_short = self._trailing = 0

    def row_name(self, row: int) -> str:
        """Name a row by its line, as an editor or a spreadsheet numbers it."""
        return f"row {row} of the file"

    def notes(self) -> list[str]:
        """Say which rules reading has had to apply to the rows."""
        short = (
            f"{self._short:,} row(s) have fewer cells than the header, from row "
            f"{self._first_short} on; their last cells are read as blank"
        )
        empty = f"the last {self._trailing:,} row(s) are empty; they are not read as items"
        return [short] * bool(self._short) + [empty] * bool(self._trailing)

    def batches(self, columns: Sequence[int], few: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield these columns as text, labelled by position and indexed by line."""
        self._short = self._first_short = self._trailing = 0
        blocks = self._blocks(columns, few)
        if all(i in few for i, name in enumerate(self.names) if name):
            frames = self._without_bare_end(blocks)
        else:
            frames = (frame[~bare] if bare.any() else frame for frame, bare in blocks)
        return filter(len, frames)

    def _without_bare_end(self, blocks: Iterator[Block]) -> Iterator[pd.DataFrame]:
        """Yield the rows of a table of outcomes alone, where a bare row is an item with none.

        Bare rows that come only at the end are what a spreadsheet leaves there.
        """
        held: list[pd.DataFrame] = []
        for frame, bare in blocks:
            filled = int(np.count_nonzero(~bare))
            if bare[:filled].any() or (filled and held):
                yield from chain(held, [frame], (later for later, _ in blocks))
                return
            yield frame[:filled]
            held += [frame[filled:]] * (filled < len(frame))
        self._trailing = sum(map(len, held))

    def _blocks(self, columns: Sequence[int], few: Sequence[int]) -> Iterator[Block]:
        with self._text() as file:
            done = len(list(islice(file, self._header_line)))
            while block := file.read(BLOCK_CHARACTERS):
                block += file.readline()
                block += "\n" * (block[-1] != "\n")
                shape = self._header_text, self._separator, len(self.names)
                if parsed := parse_block(block, *shape, columns, few):
                    frame, bare = parsed
                    frame.index = pd.RangeIndex(done + 1, (done := done + len(frame)) + 1)
                else:
                    frame, bare, done = self._row_by_row(block, file, done, columns, few)
                yield frame, bare

    def _row_by_row(
        self, block: str, rest: TextIO, done: int, columns: Sequence[int], few: Sequence[int]
    ) -> tuple[pd.DataFrame, NDArray[np.bool_], int]:
        """Return the rows that start in the block, which are bare, and the last line read."""
        # An open quote would swallow the extra line, which is how it comes to light.
        reader = records(chain(StringIO(block), iter(rest.readline, ""), ["\0"]), self._separator)
        n_lines, width = block.count("\n"), len(self.names)
        rows, lines, bare = [], [], []
        while reader.line_num < n_lines:
            line = done + reader.line_num + 1
            try:
                cells = next(reader)
            except csv.Error:
                cells = ["\n\0"]
            if cells and cells[-1].endswith("\n\0"):
                limit = f"{csv.field_size_limit():,} characters"
                raise self._row_error(
                    line, f"opens a quote that is not closed within {limit}; close it"
                )
            blank = not "".join(cells).strip()
            if blank and len(cells) < max(width, 2) and cells != [""] * width:
                continue  # a blank line; but "" is how a table of one column writes an empty cell
            if self.names[0] in cells[0] and as_names(cells) == self.names:
                continue  # the header again, where two files were joined
            if len(cells) != width:
                cells = self._to_width(cells, line, few)
            rows.append([cells[i] for i in columns])
            lines.append(line)
            bare.append(blank)
        frame = pd.DataFrame(rows, lines, list(columns), dtype=str)
        return frame, np.array(bare, bool), done + reader.line_num

    def _to_width(self, cells: list[str], line: int, few: Sequence[int]) -> list[str]:
        width = len(self.names)
        if "".join(cells[width:]).strip() or len(cells) <= min(few, default=0):
            raise self._row_error(
                line,
                f"has {len(cells)} cell(s) where the header has {width}: "
                f"{self._separator.join(cells)!r:.80}; remove the row, or quote any cell that "
                f"holds {self._separator!r}",
            )
        if any(self.names[len(cells) :]):
            self._short, self._first_short = self._short + 1, self._first_short or line
        return cells + [""] * (width - len(cells))

    def _row_error(self, line: int, problem: str) -> BayesPAOError:
        return BayesPAOError(f"In {self.title}, {self.row_name(line)} {problem}.")
