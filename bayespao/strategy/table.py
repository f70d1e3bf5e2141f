"""A strategy written out as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

FAILS, HOLDS, BY_ORDER = -1, -2, -3


class Table(NamedTuple):
    """A strategy tree (Definition 3) with equal subtrees shared.

    The root is node 0 and children come after their parents. There is no node when the verdict
    is decided from the start, or when a fixed order does everything.

    Attributes
    ----------
    experiment
        The position of the experiment that each node runs.
    child
        Where a failure (column 0) and a pass (column 1) lead: to a node, to the verdict FAILS or
        HOLDS, or on to the strategy's fixed order, BY_ORDER.
    cost
        What the step costs on a failure and on a pass, set-ups included.
    """

    experiment: NDArray[np.int32]
    child: NDArray[np.int32]
    cost: NDArray[np.float64]


def make_table(experiment: ArrayLike, child: ArrayLike, cost: ArrayLike) -> Table:
    """Return a table from lists or arrays; `cost` may hold one figure a node."""
    prices = np.asarray(cost, np.float64)
    return Table(
        np.asarray(experiment, np.int32),
        np.asarray(child, np.int32).reshape(-1, 2),
        np.column_stack([prices, prices]) if prices.ndim == 1 else prices,
    )


NO_TABLE = make_table([], [], [])
