"""A good strategy for any structure and distribution: greedy, improved by look-ahead.

The greedy strategy is written out, likeliest states first. Then the states that carry most of its
cost try other moves, each followed by the best known play, and endgames are solved exactly. What
the table leaves open goes to a fixed order. Last, the result is held against the simple rivals.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from bayespao.strategy.evaluate import draw_rows, exact_costs, trace
from bayespao.strategy.graph import Graph
from bayespao.strategy.greedy import depth_first_order
from bayespao.strategy.orders import cheapest_first, legal_order, written_order
from bayespao.strategy.pursuit import ALWAYS_UNROLLED
from bayespao.strategy.solution import Floats, Problem, Solution
from bayespao.strategy.special import SPECIAL, first_optimum
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.table import BY_ORDER, NO_TABLE

WORK = 4_000_000  # about a tenth of a second
ENDGAME = 5  # experiments

# The first and last threshold, the sweeps between them, the daring, and the work spent by the end.
_WIDENING = (0.5, 0.002, 14, 0.0, 0.75), (0.3, 0.01, 6, 0.1, 0.6), (0.02, 0.002, 4, 0.0, 0.75)
_SIMULATED_CELLS = 100_000


def solve_look_ahead(problem: Problem) -> Solution:
    """Return a strategy that is not proved optimal."""
    structure, mixture = problem.structure, problem.mixture
    if structure.result(()) is not None:
        return Solution(NO_TABLE, 0.0)
    graph = Graph(problem, WORK * problem.effort)
    by_guess = legal_order(structure, depth_first_order(graph.wiring, graph.guesses))
    orders = [Strategy(structure, NO_TABLE, order=by_guess)]
    orders += [written_order(structure), cheapest_first(structure)]
    _improve(graph)

    rng, n = np.random.default_rng(0), len(structure.experiments)
    rows = draw_rows(mixture, int(np.clip(_SIMULATED_CELLS * problem.effort / n, 64, 2000)), rng)
    costs = [trace(x, x.table, rows)[1] for x in orders]
    table, order = graph.table(), orders[np.mean(costs, axis=1).argmin()].order
    closed = len(table.child) > 0 and not (table.child == BY_ORDER).any()
    tables = [Strategy(structure, table, order=None if closed else order)]
    on_average = replace(problem.of_class(mixture.weights @ mixture.rates), effort=0.01)
    if len(mixture.weights) > 1 and (found := first_optimum(on_average, SPECIAL)):
        tables.append(Strategy(structure, found[1].table, order=found[1].order))
    # The table starts out as the guessed order, so that order wins only if it is clearly better.
    by_table = [trace(x, x.table, rows)[1] for x in tables]
    if _clearly_dearer(by_table[0], costs[0]):
        tables[0], by_table[0] = orders[0], costs[0]
    best = _cheapest(problem, tables + orders[1:], by_table + costs[1:])
    return Solution(best.table, 0.0, is_optimal=False, order=best.order)


def _improve(graph: Graph) -> None:
    """Write out the greedy strategy, try one change at a time, then several, and finish."""
    for share in np.geomspace(1e-2, 1e-5, 7):
        graph.sweep(share, until=0.35)
    for first, last, sweeps, daring, until in _WIDENING:
        for share in np.geomspace(first, last, sweeps):
            graph.sweep(share / 100, share, daring=daring, endgame=ENDGAME, until=until)
    for share in np.append(np.geomspace(1e-4, 1e-12, 9), 0):
        graph.sweep(share, choose=False)


def _clearly_dearer(costs: Floats, others: Floats) -> bool:
    """Say whether one strategy's costs on some items pass another's by four standard errors."""
    excess = costs - others
    return excess.mean() > 4 * excess.std() / np.sqrt(len(excess)) + 1e-12 * others.mean()


def _cheapest(problem: Problem, rivals: list[Strategy], costs: list[Floats]) -> Strategy:
    """Return the best of the rivals, of which the last two are the simple orders.

    They are compared exactly if it is quick, or if simulation cannot rule out a simple order.
    """
    leader = int(np.mean(costs, axis=1).argmin())
    small = len(problem.structure.experiments) <= ALWAYS_UNROLLED
    in_doubt = [small or not _clearly_dearer(x, costs[leader]) for x in costs]
    contenders, exact = [*compress(rivals, in_doubt)], []
    quick = all(x.order is None for x in contenders)
    if len(contenders) == 1 or not (quick or any(in_doubt[-2:])):
        return rivals[leader]
    for rival in contenders:
        if (by_class := exact_costs(rival, problem.mixture.rates)) is None:
            return rivals[leader]
        exact.append(problem.mixture.weights @ by_class)
    return contenders[np.argmin(exact)]
