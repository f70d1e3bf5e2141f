"""At least k of n, for independent experiments.

With m experiments left and k passes needed, it is optimal to run one that is among both the k
lowest in c/p and the m - k + 1 lowest in c/(1 - p). Take the lowest in c/p of the second set.
After i passes and j failures that set has drawn on the n - k + 1 + i lowest in c/(1 - p), and the
i + j + 1 of those lowest in c/p are the ones run so far and next. So i, j and the last outcome
fix the next experiment.
"""

import numpy as np

from bayespao.errors import TooLargeError
from bayespao.strategy.evaluate import table_costs
from bayespao.strategy.shapes import require_no_preconditions
from bayespao.strategy.solution import NotApplicable, Problem, Solution
from bayespao.strategy.table import FAILS, make_table

MAX_NODES = 1 << 22


def solve_k_of_n(problem: Problem) -> Solution:
    """Return the optimum, in a table of about 2k(n - k + 1) nodes."""
    chances, prices, circuit = problem.chances, problem.prices, problem.structure.circuit
    require_no_preconditions(circuit)
    signal = (circuit.root >> 1) - len(prices)
    inputs, weights, k = circuit.gates[max(signal, 0)]
    if not k or max(weights) > 1 or max(inputs) >= circuit.true:
        raise NotApplicable("a rule atleast(k, ...) of names or their negations")
    spare = len(inputs) - k + 1  # the failures that settle it
    if 2 * k * spare > MAX_NODES:
        raise TooLargeError(f"{k:,} of {len(inputs):,} passes the limit of {MAX_NODES:,} nodes.")

    literals, negated = np.array(inputs), circuit.root % 2
    if k > spare:  # count failures instead, for a shorter loop
        literals, negated, k, spare = literals ^ 1, negated ^ 1, spare, k
    literals = literals[np.argsort(prices[literals >> 1] / chances[literals], kind="stable")]
    entering = np.argsort(prices[literals >> 1] / chances[literals ^ 1], kind="stable")
    rank = np.empty((k, spare, 2), np.int32)  # by passes, failures, and whether the last passed
    pool = np.sort(entering[: spare - 1])
    for passes, newest in enumerate(entering[spare - 1 :]):
        pool = np.insert(pool, pool.searchsorted(newest), newest)
        rank[passes, :, 0], rank[passes, :, 1] = pool[:spare], pool[:spare].clip(max=newest)
        pool = pool[1:]

    exists = np.ones((k, spare, 2), bool)
    exists[0, :, 1] = exists[1:, 0, 0] = False
    node = exists.cumsum(dtype=np.int32).reshape(exists.shape) - 1
    child = np.empty((k, spare, 2, 2), np.int32)
    child[:, :-1, :, 0], child[:, -1, :, 0] = node[:, 1:, :1], FAILS - negated
    child[:-1, :, :, 1], child[-1, :, :, 1] = node[1:, :, 1:], FAILS - 1 + negated
    tested, after = literals[rank[exists]], child[exists]
    after = np.where(tested[:, None] & 1, after[:, ::-1], after)
    table = make_table(tested >> 1, after, prices[tested >> 1])
    return Solution(table, float(table_costs(table, chances[None, ::2])[0]))
