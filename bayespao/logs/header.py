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


class Header(NamedTuple):
    """The names of the columns, and the number of the line on which they end."""

    names: list[str]
    separator: str
    line: int


def records(lines: Iterable[str], separator: str) -> "Reader":
    """Return a reader of the cells in these lines."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_header(lines: Sequence[str], expected: Sequence[str]) -> Header:
    """Return the first line, under any separator, that holds most of the `expected` names.

    Where none holds two, it is the first that names every column of the table below it.

    Examples
    --------
    >>> find_header(["Exported today, by night", "lint;unit", "1;0"], ["lint", "unit"])
    Header(names=['lint', 'unit'], separator=';', line=2)
    """
    wanted = {loose(name) for name in expected}
    best, best_rank = Header([], SEPARATORS[0], len(lines)), (-1, 0, False)
    for separator in SEPARATORS:
        candidates = _candidates(lines, separator)
        widths = sorted(len(header.names) for header in candidates)
        for header in candidates:
            found = len(wanted.intersection(map(loose, header.names)))
            width = widths[len(widths) // 2]
            rank = (found * (found >= 2), width, _names_all(header.names, width))
            if rank > best_rank:
                best, best_rank = header, rank
    return best


def _candidates(lines: Sequence[str], separator: str) -> list[Header]:
    reader, found = records(lines, separator), []
    with suppress(csv.Error):  # a cell too long to be a name
        for cells in reader:
            if any(names := [cell.strip() for cell in cells]):
                found.append(Header(names, separator, reader.line_num))
    return found


def _names_all(names: list[str], width: int) -> bool:
    """Return whether these could be the names of a table this wide; some may be left blank."""
    filled = [name for name in names if name]
    return len(names) >= width and 2 * len(filled) > width and not any(map(is_outcome, filled))
