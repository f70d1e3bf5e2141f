"""Opening the file of a log."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bayespao.errors import BayesPAOError
from bayespao.logs.delimited import DelimitedTable
from bayespao.logs.tables import Table
from bayespao.logs.tally import batch_size

_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_file(log: str | os.PathLike[str], expected: Sequence[str], encoding: str | None) -> Table:
    """Open Parquet or delimited text, whatever its name; a suffix such as .gz decompresses."""
    path = Path(os.path.expanduser(log))  # noqa: PTH111 (Path's raises for an unknown user)
    with _reading(path):
        if not path.is_file():
            raise OSError(
                "it is a folder or a pipe; give one file" if path.exists() else "No such file"
            )
        with pa.input_stream(path) as stream:
            start = stream.read(4)
    if start == b"PAR1":
        return ParquetTable(path)
    if start in _SPREADSHEETS:
        raise BayesPAOError(f"{path} is a spreadsheet or a zip archive; save the log as CSV.")
    codec = encoding or json.detect_encoding(start)  # by the byte-order mark, or else UTF-8

    @contextmanager
    def text() -> Iterator[TextIOWrapper]:
        # A stray byte in a column that is ignored does no harm; elsewhere it shows in the error.
        with _reading(path), pa.input_stream(path) as stream:
            try:
                file = TextIOWrapper(stream, codec, errors="backslashreplace")
            except (LookupError, TypeError):
                raise BayesPAOError(f"encoding is {codec!r}; give one such as 'cp1252'.") from None
            yield file

    return DelimitedTable(str(path), text, expected)


class ParquetTable(Table):
    """A Parquet file, whose rows are numbered from 1."""

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self._path, self.title = path, str(path)
        with _reading(path):
            self.names = parquet.read_schema(path).names

    def batches(self, columns: Sequence[int], few: Sequence[int] = ()) -> Iterator[pd.DataFrame]:
        """Yield these columns, labelled by position and indexed by row number."""
        from pyarrow import parquet

        names, row = [self.names[i] for i in columns], 1
        with _reading(self._path), parquet.ParquetFile(self._path, pre_buffer=False) as file:
            for batch in file.iter_batches(batch_size(len(names)), columns=names):
                # Arrow's own types, as an identifier past 2**53 would not survive being a float.
                cells = {
                    i: pd.arrays.ArrowExtensionArray(_plain(batch[self.names[i]])) for i in columns
                }
                yield pd.DataFrame(cells, pd.RangeIndex(row, row := row + batch.num_rows))


def _plain(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(". \n")
        raise BayesPAOError(f"Cannot read {path}: {cause}.") from error
