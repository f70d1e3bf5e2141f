"""What strategies cost under each posterior draw: a given one, the best, and a pool of rivals."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import numpy as np

from bayespao.inference.classes import Classes
from bayespao.inference.sample import Floats
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import Structure

# Work is counted, not timed, so that a seed fixes the result. Each limit is a few seconds' worth.
LATTICE_WORK = 5e9  # steps of the recursion, over all draws
SOLVED_BY_DRAW = {"flat": 1000, "forest": 100, "or-tree": 100, "depth-first": 100, "k-of-n": 40}
POOL_WORK, SIMULATION_WORK = 4e8, 1.5e8  # in visits to a node of a strategy
MAX_POOL = 100
SIMULATED_CELLS = 3_000_000
EFFORT = 0.01


def costs_by_draw(strategy: Strategy, drawn: Classes) -> Floats:
    """Return the strategy's expected cost under each draw's joint distribution."""
    rates = drawn.rates.reshape(-1, drawn.rates.shape[-1])
    if strategy.full_table is not None:
        by_class = strategy.expected_costs(rates).reshape(drawn.weights.shape)
        return (by_class * drawn.weights).sum(axis=1)
    classes = drawn.rates.swapaxes(0, 1)
    size = max(SIMULATED_CELLS // drawn.rates[0].size, 200)
    costs = np.einsum("kd,dk->d", [_linearised(strategy, x, size) for x in classes], drawn.weights)
    overall = Mixture(tuple(strategy.structure.experiments), drawn.weights.ravel(), rates)
    return (costs - costs.mean() + strategy.expected_cost(overall)).clip(0)


def optimal_costs(structure: DecisionStructure, drawn: Classes) -> Floats | None:
    """Return the least expected cost under each draw, or None where that is too dear."""
    draws, k, n = drawn.rates.shape
    if not isinstance(structure, Structure):
        return None
    if n <= 16 and draws * 3**n * (n + k / 4) <= LATTICE_WORK:
        return lattice_of(structure).optimal_costs(*drawn)
    if k > 1:
        return None
    costs = []
    for weights, rates in zip(*drawn, strict=True):
        best = _made_for(structure, Classes(weights, rates))
        if not best.is_optimal or n > SOLVED_BY_DRAW.get(best.method, 0):
            return None
        costs.append(best.lower_bound)
    return np.array(costs)


def rival_costs(structure: DecisionStructure, drawn: Classes) -> Floats:
    """Return the cost by draw of a pool of strategies that the posterior finds plausible."""
    draws, k, n = drawn.rates.shape
    solving = 2 * 3**n if n <= 16 else 1e5 * n
    if not isinstance(structure, Structure):
        solving = POOL_WORK / 12
    costs, work = [], 0.0
    for belief in islice(_beliefs(drawn), MAX_POOL):
        rival = _made_for(structure, belief)
        costs.append(costs_by_draw(rival, drawn))
        table = rival.full_table
        work += SIMULATION_WORK if table is None else len(table.experiment) * draws * k
        work += 0 if rival.method in SOLVED_BY_DRAW else solving
        if work > POOL_WORK:
            break
    return np.array(costs)


def _linearised(strategy: Strategy, rates: Floats, size: int) -> Floats:
    """Return the cost at each row of rates to first order, from items simulated at their mean.

    Simulating each draw apart could afford so few items that their noise would swamp the spread.
    """
    centre = rates.mean(axis=0)
    rows = (np.random.default_rng(0).random((size, len(centre))) < centre).view(np.int8)
    costs, scores = strategy.costs(rows), (rows - centre) * strategy.ran(rows)
    slopes = (costs - costs.mean()) @ scores / np.maximum(size * centre * (1 - centre), 1e-12)
    return costs.mean() + (rates - centre) @ slopes


def _made_for(structure: DecisionStructure, belief: Classes) -> Strategy:
    return optimize(structure, Mixture(tuple(structure.experiments), *belief), effort=EFFORT)


def _beliefs(drawn: Classes) -> Iterator[Classes]:
    """Yield the mean, and then in turn a draw and the mean with one rate at an extreme."""
    centre = Classes(drawn.weights.mean(axis=0), drawn.rates.mean(axis=0))
    overall = np.einsum("dk,dke->ed", *drawn)
    tail = max(len(drawn.weights) // 10, 1)

    def extremes() -> Iterator[Classes]:
        for e in np.argsort(-overall.std(axis=1), kind="stable"):
            order = np.argsort(overall[e])
            for picks in order[:tail], order[-tail:]:
                rates = centre.rates.copy()
                rates[:, e] = drawn.rates[picks, :, e].mean(axis=0)
                yield Classes(centre.weights, rates)

    picks = np.unique(np.linspace(0, len(drawn.weights) - 1, MAX_POOL // 3).astype(int))
    single = (Classes(drawn.weights[d], drawn.rates[d]) for d in picks)
    yield centre
    yield from filter(None, chain.from_iterable(zip_longest(extremes(), single)))
