"""Which line of a text file names the columns, and what separates them."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from bayespao.logs.names import loose
from bayespao.logs.spelling import is_outcome

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",\t;|"
LINES_SEARCHED = 50
_CELLS_WEIGHED = 200


class Header(NamedTuple):
    """The names of the columns, and the number of the line on which they end."""

    names: list[str]
    separator: str
    line: int


def records(lines: Iterable[str], separator: str) -> "Reader":
    """Return a reader of the cells in these lines."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def as_names(cells: Iterable[str]) -> list[str]:
    """Return cells without the space around them, or the byte-order mark that may start a file."""
    return [cell.removeprefix("\ufeff").strip() for cell in cells]


def find_header(lines: Sequence[str], expected: Sequence[str]) -> Header:
    """Return the first line, under any separator, that holds most of the `expected` names.

    Where none holds two, the separator is the one that sets apart most outcomes, and the header is
    the first line that names the columns of the table below it.

    Examples
    --------
    >>> find_header(["Exported today, by night", "lint;unit", "1;0"], ["lint", "unit"])
    Header(names=['lint', 'unit'], separator=';', line=2)
    """
    wanted = {loose(name) for name in expected}
    best, best_rank = Header([], SEPARATORS[0], len(lines)), (-1, 0, 0, False)
    for separator in SEPARATORS:
        rows = _candidates(lines, separator)
        outcomes = [sum(map(is_outcome, row.names[:_CELLS_WEIGHED])) for row in rows]
        widths = sorted(len(row.names) for row in rows)
        for place, row in enumerate(rows):
            found, width = len(wanted.intersection(map(loose, row.names))), widths[len(rows) // 2]
            plausible = _fills(row.names, width) and not (place and outcomes[place])
            if (rank := (found * (found >= 2), sum(outcomes), width, plausible)) > best_rank:
                best, best_rank = row, rank
    return best


def _candidates(lines: Sequence[str], separator: str) -> list[Header]:
    reader, found = records(lines, separator), []
    with suppress(csv.Error):  # a cell too long to be a name
        for cells in reader:
            if any(names := as_names(cells)):
                found.append(Header(names, separator, reader.line_num))
    return found


def _fills(names: list[str], width: int) -> bool:
    """Return whether these could name the columns of a table this wide; some may be blank."""
    return len(names) >= width and 2 * sum(map(bool, names)) > width
