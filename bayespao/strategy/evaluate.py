"""What a strategy does on rows of outcomes, and what it costs on average."""

from typing import TYPE_CHECKING, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.order_rows import run_order
from bayespao.strategy.table import BY_ORDER, FAILS, HOLDS
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    from bayespao.strategy.strategy import Strategy

type Floats = NDArray[np.float64]

_MISSING = -4
_SIMULATED_CELLS = 20_000_000  # about a second
_SIMULATED_ROWS = 100_000


def trace(strategy: "Strategy", rows: Cells, *, mark: bool) -> tuple[Cells, Floats, np.ndarray]:
    """Return each row's verdict and cost and, if `mark`, the cells that were asked for."""
    n, table = len(strategy.structure.experiments), strategy.full_table or strategy.table
    if rows.ndim != 2 or rows.shape[1] != n:
        raise BayesPAOError(f"rows has shape {rows.shape}; give a column for each of {n} names.")
    asked = np.zeros(rows.shape if mark or not strategy.full_table else (0, n), bool)
    paid, start, _ = strategy.entrance(table)
    leaf, cost = _follow(*table, start // 2 if start >= 0 else start, paid, rows, asked)
    if not strategy.full_table:
        structure, rest = cast(Structure, strategy.structure), np.flatnonzero(leaf == BY_ORDER)
        holds, ran = run_order(structure, strategy.fallback, rows[rest] == 1, asked[rest])
        asked[rest] |= ran
        complete = ~(ran & (rows[rest] < 0)).any(axis=1)
        leaf[rest] = np.where(complete, FAILS - holds, _MISSING)
        cost[rest] = np.where(complete, structure.spent(asked[rest].view(np.int8) - 1), np.nan)
    return (leaf == HOLDS).view(np.int8) - (leaf == _MISSING), cost, asked


def exact_costs(strategy: "Strategy", rates: Floats) -> Floats | None:
    """Return the expected cost (Definition 4) at each row of rates, where that is tractable."""
    if table := strategy.full_table:
        return strategy.entrance(table)[0] + _expected(*table, rates)
    return None


def simulated_cost(strategy: "Strategy", mixture: Mixture, seed: int | None) -> tuple[float, float]:
    """Return the mean cost of simulated items, and its standard error."""
    rng, n = np.random.default_rng(seed), len(mixture.experiments)
    size = int(np.clip(_SIMULATED_CELLS // (4 * n), 200, _SIMULATED_ROWS))
    rates = mixture.rates[rng.choice(len(mixture.weights), size, p=mixture.weights)]
    costs = strategy.costs((rng.random((size, n)) < rates).view(np.int8))
    return float(costs.mean()), float(costs.std(ddof=1) / np.sqrt(size))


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
    to_go, totals = np.zeros(len(experiment) + 2), np.empty(len(rates))  # verdicts index the end
    for draw in range(len(rates)):
        for node in range(len(experiment) - 1, -1, -1):
            p = rates[draw, experiment[node]]
            on_fail = cost[node, 0] + to_go[child[node, 0]]
            to_go[node] = (1 - p) * on_fail + p * (cost[node, 1] + to_go[child[node, 1]])
        totals[draw] = to_go[0]
    return totals
