"""The items that a model and its posterior keep one by one."""

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.sample import Floats, spread
from bayespao.logs.counts import NOT_RUN

MAX_ITEMS = 2000
MAX_CELLS = 50_000


def kept_items(patterns: NDArray[np.int8], weights: Floats) -> NDArray[np.int64]:
    """Return the position in `patterns` of each item that has a log-likelihood of its own.

    These are all items on which anything ran, or an evenly spaced selection of a larger log. They
    are sorted by outcome, so every model of one log lists the same items in the same order.
    """
    n = patterns.shape[1]
    keys = np.ascontiguousarray(patterns + 2, np.int8).view(f"S{n}").ravel()
    order = np.argsort(keys, kind="stable")
    amounts = weights * (patterns != NOT_RUN).any(axis=1)
    return np.repeat(order, spread(amounts[order], min(MAX_ITEMS, max(MAX_CELLS // n, 20))))
