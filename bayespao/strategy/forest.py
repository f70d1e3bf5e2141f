"""An AND whose preconditions form a forest (Garey 1973), and its mirror image, an OR."""

import heapq
import math
from collections.abc import Callable

from bayespao.strategy.flat import sequence
from bayespao.strategy.shapes import conjunction
from bayespao.strategy.solution import Problem, Solution


def solve_forest(problem: Problem) -> Solution:
    """Return the optimum. A block followed by another costs c₁ + p₁c₂, and goes on with p₁p₂."""
    chances, prices = problem.chances.tolist(), problem.prices.tolist()
    literals, parent, verdict = conjunction(problem.structure.circuit, relaxed=problem.relaxed)
    going_on = [chances[x] for x in literals]

    def join(block: int, follower: int) -> float:
        reach = going_on[block]
        going_on[block] *= going_on[follower]
        return reach

    costs, settles = [prices[x >> 1] for x in literals], [chances[x ^ 1] for x in literals]
    order = best_ratio_order(parent, costs, settles, join)
    return sequence(problem, [literals[i] for i in order], verdict)


def best_ratio_order(
    parent: list[int], costs: list[float], settles: list[float], join: Callable[[int, int], float]
) -> list[int]:
    """Order a forest by blocks, each named by its first node and at first only that node.

    The block of least cost over its chance of settling the verdict is emitted, or else joined to
    the end of the pending block that holds its parent. ``join(block, follower)`` returns the chance
    that the follower is reached, once the block has begun. `costs` and `settles` are overwritten.
    """
    n = len(parent)  # block n, which is also block -1, holds what has been emitted
    owner, last, following = [*range(n + 1)], [*range(n + 1)], [n] * (n + 1)

    def ratio(block: int) -> float:
        return costs[block] / settles[block] if settles[block] else math.inf

    queue = [(ratio(block), block) for block in range(n)]
    heapq.heapify(queue)
    while queue:
        listed, best = heapq.heappop(queue)
        if owner[best] != best or listed != ratio(best):
            continue
        block = owner[parent[best]]
        while owner[block] != block:
            owner[block] = owner[owner[block]]
            block = owner[block]
        owner[best], following[last[block]], last[block] = block, best, last[best]
        if block != n:
            reach = join(block, best)
            costs[block] += reach * costs[best]
            settles[block] += reach * settles[best]
            heapq.heappush(queue, (ratio(block), block))
    order = [following[n]]
    while len(order) < n:
        order.append(following[order[-1]])
    return order
