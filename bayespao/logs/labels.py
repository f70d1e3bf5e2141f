"""Cells that name something: an item, an experiment or a group."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SPACES = " \t\N{NO-BREAK SPACE}"


def labels(cells: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """Return the distinct labels in order of first appearance, and each cell's place among them.

    Space around a label is no part of it. The place of a blank cell is -1.

    >>> labels(pd.Series(["b", " a", "", "a", None]))
    (array([ 0,  1, -1,  1, -1]), ['b', 'a'])
    """
    which, values = pd.factorize(cells)
    texts = np.array([str(value).strip(SPACES) or None for value in values.tolist()], object)
    merged, names = pd.factorize(texts)
    return np.append(merged, -1)[which], names.tolist()
