"""What a strategy does on rows of outcomes, and what it costs on average."""

from contextlib import suppress
from typing import TYPE_CHECKING, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.order_rows import run_order
from bayespao.strategy.pursuit import ALWAYS_UNROLLED
from bayespao.strategy.solution import Floats, NotApplicable
from bayespao.strategy.table import BY_ORDER, FAILS, HOLDS, Table
from bayespao.strategy.tree_orders import tree_order_costs
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    from bayespao.strategy.strategy import Strategy

_MISSING = -4
_SIMULATED_CELLS = 20_000_000  # about a second
_SIMULATED_ROWS = 100_000


def trace(
    strategy: "Strategy", table: Table, rows: Cells, *, mark: bool = False
) -> tuple[Cells, Floats, np.ndarray]:
    """Return each row's verdict and cost and, if `mark`, the cells that were asked for.

    `table` is the strategy's own, or its full table.
    """
    n = len(strategy.structure.experiments)
    hands_over = strategy.order is not None and table is strategy.table
    if rows.ndim != 2 or rows.shape[1] != n:
        raise BayesPAOError(f"rows has shape {rows.shape}; give a column for each of {n} names.")
    asked = np.zeros(rows.shape if mark or hands_over else (0, n), bool)
    paid, start, _ = strategy.entrance(table)
    leaf, cost = _follow(*table, start // 2 if start >= 0 else start, paid, rows, asked)
    if hands_over and (leaf == BY_ORDER).any():
        structure, rest = cast(Structure, strategy.structure), np.flatnonzero(leaf == BY_ORDER)
        holds, ran = run_order(structure, strategy.fallback, rows[rest] == 1, asked[rest])
        asked[rest] |= ran
        complete = ~(ran & (rows[rest] < 0)).any(axis=1)
        leaf[rest] = np.where(complete, FAILS - holds, _MISSING)
        cost[rest] = np.where(complete, structure.spent(asked[rest].view(np.int8) - 1), np.nan)
    return (leaf == HOLDS).view(np.int8) - (leaf == _MISSING), cost, asked


def exact_costs(strategy: "Strategy", rates: Floats) -> Floats | None:
    """Return the expected cost (Definition 4) at each row of rates, where that is tractable."""
    structure, order = strategy.structure, strategy.order
    large = len(structure.experiments) > ALWAYS_UNROLLED and isinstance(structure, Structure)
    if large and order is not None and not len(strategy.table.experiment):
        with suppress(NotApplicable):
            return tree_order_costs(cast(Structure, structure), order, rates)
    if table := strategy.full_table:
        return strategy.entrance(table)[0] + table_costs(table, rates)
    return None


def table_costs(table: Table, rates: Floats) -> Floats:
    """Return the expected cost, at each row of rates, of the steps in a table."""
    return _expected(*table, np.ascontiguousarray(rates))


def draw_rows(mixture: Mixture, size: int, rng: np.random.Generator) -> Cells:
    """Return what each experiment would give, on `size` items."""
    rates = mixture.rates[rng.choice(len(mixture.weights), size, p=mixture.weights)]
    return (rng.random(rates.shape) < rates).view(np.int8)


def simulated_cost(strategy: "Strategy", mixture: Mixture, seed: int | None) -> tuple[float, float]:
    """Return the expected cost and its standard error, simulating only what the table leaves open.

    The items are drawn from those that reach the order, so a rare hand-over adds little error.
    """
    table, rng = strategy.table, np.random.default_rng(seed)
    handing = table._replace(cost=(table.child == BY_ORDER).astype(float))
    handed = mixture.weights * (table_costs(handing, mixture.rates) if len(table.child) else 1)
    known, share = float(mixture.weights @ table_costs(table, mixture.rates)), float(handed.sum())
    if share == 0:
        return known, 0.0
    most = min(_SIMULATED_CELLS // (4 * len(mixture.experiments)), _SIMULATED_ROWS)
    counts = rng.multinomial(size := int(max(most * np.sqrt(share), 200)), handed / share)
    rates = mixture.rates.repeat(counts, axis=0)
    rows = (rng.random(rates.shape) < rates).view(np.int8)
    in_table = _steer(*table, mixture.rates, counts, rows, rng)
    further = trace(strategy, table, rows)[1] - in_table
    return known + share * float(further.mean()), share * float(further.std(ddof=1)) / size**0.5


def simulated_costs(strategy: "Strategy", rates: Floats, seed: int | None) -> Floats:
    """Return the mean cost at each row of rates, from the same random numbers for all."""
    size = int(np.clip(_SIMULATED_CELLS // rates.size, 16, _SIMULATED_ROWS // 4))
    uniform = np.random.default_rng(seed).random((size, rates.shape[1]))
    parts = np.array_split(rates, min(len(rates), 1 + size * rates.size // _SIMULATED_CELLS))
    rows = ((uniform < part[:, None]).view(np.int8).reshape(-1, rates.shape[1]) for part in parts)
    return np.concatenate([strategy.costs(x) for x in rows]).reshape(-1, size).mean(axis=1)


@njit(cache=True)
def _follow(
    experiment: NDArray[np.int32],
    child: NDArray[np.int32],
    cost: Floats,
    start: int,
    paid: float,
    rows: Cells,
    asked: NDArray[np.bool_],
) -> tuple[Cells, Floats]:
    leaves, costs = np.empty(len(rows), np.int8), np.empty(len(rows))
    for row in range(len(rows)):
        node, total = start, paid
        while node >= 0:
            outcome = min(rows[row, experiment[node]], 1)
            if len(asked):
                asked[row, experiment[node]] = True
            if outcome < 0:
                node, total = _MISSING, np.nan
            else:
                node, total = child[node, outcome], total + cost[node, outcome]
        leaves[row], costs[row] = node, total
    return leaves, costs


@njit(cache=True)
def _expected(
    experiment: NDArray[np.int32], child: NDArray[np.int32], cost: Floats, rates: Floats
) -> Floats:
    to_go, totals = np.zeros(len(experiment) + 3), np.empty(len(rates))  # leaves index the end
    for draw in range(len(rates)):
        for node in range(len(experiment) - 1, -1, -1):
            p = rates[draw, experiment[node]]
            on_fail = cost[node, 0] + to_go[child[node, 0]]
            to_go[node] = (1 - p) * on_fail + p * (cost[node, 1] + to_go[child[node, 1]])
        totals[draw] = to_go[0]
    return totals


@njit(cache=True)
def _steer(
    experiment: NDArray[np.int32],
    child: NDArray[np.int32],
    cost: Floats,
    rates: Floats,
    counts: NDArray[np.int64],
    rows: Cells,
    rng: np.random.Generator,
) -> Floats:
    """Redraw each row's way through the table, given that it hands over; return what that costs."""
    hands_over, paid, row = np.zeros(len(experiment) + 3), np.zeros(len(rows)), 0
    hands_over[BY_ORDER] = 1
    for k in range(len(counts) if len(experiment) else 0):
        for node in range(len(experiment) - 1 if counts[k] else -1, -1, -1):
            p = rates[k, experiment[node]]
            hands_over[node] = (1 - p) * hands_over[child[node, 0]] + p * hands_over[child[node, 1]]
        for _ in range(counts[k]):
            node = 0
            while node >= 0:
                by_passing = rates[k, experiment[node]] * hands_over[child[node, 1]]
                passed = np.int8(rng.random() * hands_over[node] < by_passing)
                rows[row, experiment[node]] = passed
                node, paid[row] = child[node, passed], paid[row] + cost[node, passed]
            row += 1
    return paid
