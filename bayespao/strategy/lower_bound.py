"""A proved floor on the optimum, for problems too large to solve.

Each step can only make the problem cheaper: tell the strategy which class of the mixture an item
is from, charge each experiment an equal share of its set-ups, and drop preconditions. What is left
is solved exactly where it has an optimiser of its own, or else bounded by the price of a proof.
"""

from dataclasses import replace

import numpy as np

from bayespao.errors import TooLargeError
from bayespao.strategy.proofs import proof_floor
from bayespao.strategy.solution import LEAST_CHANCE, Floats, Problem, spread_prices
from bayespao.strategy.special import SPECIAL, first_optimum
from bayespao.structure.circuit import Circuit
from bayespao.structure.diagram import MAX_NODES, build_diagram

WORK = 8_000_000  # visits to nodes of the diagram: about a tenth of a second

_DIAGRAM = 1 << 16  # nodes
_ROUNDING = 1e-10


def lower_bound(problem: Problem) -> float:
    """Return a number that no strategy's expected cost is below."""
    structure, (prices, _) = problem.structure, spread_prices(problem.structure)
    start = structure.start()
    first_move = min(start.price(x) for x in range(len(prices)) if start.may_run(x))
    floors = np.full(len(problem.mixture.weights), _any_proof(structure.circuit, prices))
    left = _solve_classes(problem, floors)
    if len(left):
        floors[left] = np.maximum(floors[left], _proof_floors(problem, prices, left))
    return max(first_move, float(problem.mixture.weights @ floors)) * (1 - _ROUNDING)


def _solve_classes(problem: Problem, floors: Floats) -> np.ndarray:
    """Raise the floors of the heaviest classes to their optima, and return the other classes."""
    classes, work = np.argsort(-problem.mixture.weights), WORK * problem.effort
    relaxed = replace(problem, relaxed=True, effort=problem.effort / len(classes) / 4)
    solvers, size = SPECIAL, len(problem.structure.circuit.uses)
    for done, k in enumerate(classes):
        found = work > 0 and first_optimum(relaxed.of_class(problem.mixture.rates[k]), solvers)
        if not found:
            return classes[done:]
        name, solution = found
        floors[k], solvers = solution.lower_bound, {name: SPECIAL[name]}
        work -= 3000 + 25 * size + 3 * len(solution.table.child)
    return classes[:0]


def _proof_floors(problem: Problem, prices: Floats, classes: np.ndarray) -> list[float]:
    """Return a floor for each of these classes; 0 where the work allowed runs out."""
    circuit, floors = problem.structure.circuit, [0.0] * len(classes)
    signal, work = circuit.root >> 1, WORK * problem.effort
    most = min(_DIAGRAM * round(problem.effort + 1), MAX_NODES)
    try:
        nodes = np.array(build_diagram(circuit, [signal], max_nodes=most).nodes)
    except TooLargeError:
        return floors
    size = len(nodes) + len(prices)
    for i, k in enumerate(classes[: int(work / (3 * size + 5000)) + 1]):
        rates, cells = problem.mixture.rates[k], problem.mixture.weights[k] * work / size
        chances = np.column_stack([1 - rates, rates]).clip(LEAST_CHANCE)
        floors[i] = proof_floor(nodes, prices, chances, int(cells / 2))
    return floors


def _any_proof(circuit: Circuit, prices: Floats) -> float:
    """Return a floor on the price of a proof of either verdict, gate by gate.

    What several gates read is split equally among them. An experiment that may shorten a proof by
    appearing in both senses is taken to be known already.
    """
    counts, senses = circuit.routes([circuit.root])
    free = [count > 1 and sense == 3 for count, sense in zip(counts, senses, strict=True)]
    least = [x for e, price in enumerate(prices) for x in [0.0 if free[e] else price] * 2]
    for gate in circuit.gates:  # `least` gains the price of showing each literal to hold
        for side in (0, 1):
            parts = [least[x ^ side] / max(circuit.uses[x >> 1], 1) for x in gate.inputs]
            if gate.need is None:
                others = (least[x ^ side ^ 1] / max(circuit.uses[x >> 1], 1) for x in gate.inputs)
                least.append(sum(map(min, parts, others)))
            else:
                need = sum(gate.weights) - gate.need + 1 if side else gate.need
                least.append(_knapsack(parts, gate.weights, need))
    return min(least[circuit.root], least[circuit.root ^ 1])


def _knapsack(prices: list[float], weights: tuple[int, ...], need: int) -> float:
    """Return the least price of this much weight, if parts of items may be bought."""
    total = 0.0
    for price, weight in sorted(zip(prices, weights, strict=True), key=lambda x: x[0] / x[1]):
        total, need = total + price * (min(weight, need) / weight), max(need - weight, 0)
    return total
