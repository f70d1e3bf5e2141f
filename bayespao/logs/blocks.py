"""Parsing a block of text in which each line is one whole row."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from bayespao.logs.categories import categorical

_LINES_SAMPLED = 2000

type Block = tuple[pd.DataFrame, NDArray[np.bool_]]  # rows, and which are bare separators


def parse_block(
    text: str, header: str, separator: str, width: int, columns: Sequence[int], few: Sequence[int]
) -> Block | None:
    """Return these columns, or None unless each line is a row of this width and not the `header`.

    Where lines recur, as in a log of outcomes alone, each distinct line is parsed once.
    """
    data, n_lines, which = _distinct_lines(text.encode())
    if header.encode() in data or _quoted_oddly(data):
        return None
    names, types = list(map(str, range(width))), dict.fromkeys(map(str, columns), pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(check_utf8=False, column_types=types, include_columns=list(types)),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != n_lines:
        return None
    cells = {
        i: categorical(x.combine_chunks()) if i in few else pd.arrays.ArrowStringArray(x)
        for i, x in zip(columns, table.columns, strict=True)
    }
    bare = _bare_lines(data, separator, n_lines)
    if which is not None:
        cells, bare = {i: x.take(which) for i, x in cells.items()}, bare[which]
    return pd.DataFrame(cells, copy=False), bare


def _distinct_lines(data: bytes) -> tuple[bytes, int, NDArray[np.intp] | None]:
    """Return some lines, their number and, if they are fewer than given, where each one went."""
    (ends,) = np.nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    edges = pa.py_buffer(np.append(0, ends + 1))
    lines = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, edges, pa.py_buffer(data)])
    if len(sample := lines[:_LINES_SAMPLED]) == len(sample.unique()):
        return data, len(lines), None
    encoded = lines.dictionary_encode()
    distinct = encoded.dictionary
    return distinct.buffers()[2].to_pybytes(), len(distinct), np.asarray(encoded.indices, np.intp)


def _quoted_oddly(data: bytes) -> bool:
    """Return whether a quote follows a space, or may be left open at the end."""
    if b'"' not in data:
        return False
    return b' "' in data or data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2 == 1


def _bare_lines(data: bytes, separator: str, n_lines: int) -> NDArray[np.bool_]:
    bare, line, place = np.zeros(n_lines, bool), 0, 0
    for match in re.finditer(f'\n[ \t"{separator}]*(?=\n)'.encode(), b"\n" + data):
        line, place = line + data.count(b"\n", place, match.start()), match.start()
        bare[line] = True
    return bare
