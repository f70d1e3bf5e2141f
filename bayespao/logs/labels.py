"""Cells that name something: an item, an experiment or a group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayespao.logs.names import loose

OTHER, BLANK = -1, -2

type Places = NDArray[np.intp]


def tidy(cells: pd.Series) -> pd.Series:
    """Return whole numbers as they are, and other labels as stripped text, empty if missing.

    Two writings of an accent or of a space, which look the same, become the same.

    >>> tidy(pd.Series([" a", None, 7.5])).tolist()
    ['a', '', '7.5']
    """
    if cells.dtype.kind in "iu" and not cells.hasnans:
        return cells
    try:
        texts = cells.astype("string[pyarrow]").fillna("")
    except UnicodeDecodeError:  # bytes that are no text, such as a UUID
        return tidy(cells.astype(object).str.decode("utf-8", "backslashreplace"))
    if not pc.all(pc.string_is_ascii(pa.array(texts)), min_count=0).as_py():
        texts = texts.str.normalize("NFC").str.replace("\N{NO-BREAK SPACE}", " ")
    return texts.str.strip()


def labels(cells: pd.Series) -> tuple[Places, list[str]]:
    """Return each cell's place among the distinct labels, and those in order of first appearance.

    >>> labels(pd.Series(["b", " a", "", "a", None]))
    (array([0, 1, 2, 1, 2]), ['b', 'a', ''])
    """
    which, values = pd.factorize(cells, use_na_sentinel=False)
    merged, names = pd.factorize(tidy(pd.Series(values)))
    return merged[which], [str(name) for name in names]


def positions(cells: pd.Series, names: Sequence[str]) -> tuple[Places, dict[str, int]]:
    """Return where each cell and each distinct label stands among `names`, or OTHER or BLANK.

    A label may differ in case and spacing, and a name that is a whole number may be written 7.0.
    """
    which, written = labels(cells)
    known = {f"{name}.0": i for i, name in enumerate(names) if name.isdecimal()}
    known |= {loose(name): i for i, name in enumerate(names)} | {x: i for i, x in enumerate(names)}
    known[""] = BLANK
    places = [known.get(name, known.get(loose(name), OTHER)) for name in written]
    return np.array(places, np.intp)[which], dict(zip(written, places, strict=True))
