"""Numbering the few short words that a column of outcomes holds, without hashing each cell."""

import numpy as np
import pandas as pd
import pyarrow as pa

_MOST_WORDS = 12
_LOW_BYTES = np.array([256**k - 1 for k in range(9)], np.uint64)


def categorical(cells: pa.StringArray) -> pd.Categorical:
    """Return a whole array of text, with none missing, as categories in order of appearance.

    A cell of up to eight bytes is read as one integer, and each distinct word costs one comparison
    of the column. For a handful of words, that is several times faster than a hash table.

    Examples
    --------
    >>> categorical(pa.array(["pass", "", "fail", "pass"])).codes.tolist()
    [0, 1, 2, 0]
    """
    _, offsets, data = cells.buffers()
    edges = np.frombuffer(offsets, np.int32, len(cells) + 1)
    lengths = np.diff(edges)
    if (longest := int(lengths.max(initial=0))) <= 8:
        kind, padded = np.dtype("u1" if longest <= 1 else "<u8"), data.to_pybytes() + bytes(8)
        at_each_byte = np.ndarray(len(padded) - 7, kind, padded, strides=(1,))
        keys = at_each_byte[edges[:-1]] & _LOW_BYTES.astype(kind).take(lengths)
        codes, left = np.zeros(len(cells), np.int8), np.ones(len(cells), bool)
        words: list[str] = []
        while left.any() and len(words) < _MOST_WORDS:
            first = int(left.argmax())
            words.append(cells[first].as_py())
            left &= keys != keys[first]
            codes += left.view(np.int8)
        if not left.any():
            return pd.Categorical.from_codes(codes, pd.Index(words, dtype=object), validate=False)
    return cells.dictionary_encode().to_pandas().array
