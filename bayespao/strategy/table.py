"""A strategy written out as arrays."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayespao.errors import TooLargeError
from bayespao.structure.diagram import Diagram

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


class Step[State](NamedTuple):
    """An experiment, with what it costs and where it leads on a failure and on a pass."""

    experiment: int
    costs: tuple[float, float]
    after: Sequence[State | bool]  # a bool is the verdict


def tabulate[State: Hashable](
    start: State | bool, step: Callable[[State], Step[State]], *, max_nodes: int = 1 << 22
) -> Table:
    """Write out the strategy that takes `step` in each state. Equal states share a node."""
    steps: dict[State, Step[State]] = {}
    finished: list[State] = []
    stack = [(start, False)]
    while stack:
        state, expanded = stack.pop()
        if isinstance(state, bool):
            continue
        if expanded:
            finished.append(state)
        elif state not in steps:
            if len(steps) >= max_nodes:
                raise TooLargeError(f"The strategy passes the limit of {max_nodes:,} nodes.")
            _, _, (on_fail, on_pass) = steps[state] = step(state)
            stack += (state, True), (on_fail, False), (on_pass, False)
    if not finished:
        return NO_TABLE
    node = {state: number for number, state in enumerate(reversed(finished))}
    experiment, cost, after = zip(*(steps[state] for state in node), strict=True)
    child = [FAILS - x if isinstance(x, bool) else node[x] for pair in after for x in pair]
    return make_table(experiment, child, cost)


def diagram_table(diagram: Diagram, literal: int, prices: Sequence[float]) -> Table:
    """Return the strategy that follows the diagram of one literal down from its root."""
    nodes = np.array(diagram.nodes[:1:-1], np.int32).reshape(-1, 3)
    after = nodes[:, 1:]
    child = np.where(after > 1, len(diagram.nodes) - 1 - after, FAILS - (after ^ literal & 1))
    return make_table(nodes[:, 0].copy(), child, np.array(prices)[nodes[:, 0]])
