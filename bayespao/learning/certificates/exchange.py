"""A regret bound over a box, for flat rules and and-or trees of depth 2, at any size.

There the optimum takes whole branches in order of cost over the chance of settling the rule. So the
regret of an order is what its inverted pairs lose, and it is 0 once the box orders every pair.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.learning.certificates.box import Box, Floats
from bayespao.strategy.shapes import AndOrTree


class _Branches(NamedTuple):
    """Bounds on each branch's least cost and on its chance of settling its parent."""

    least_cost: Floats
    most_cost: Floats
    least_chance: Floats
    most_chance: Floats


def exchange_bound(
    tree: AndOrTree, order: NDArray[np.int32], prices: Floats, box: Box
) -> tuple[float, Floats]:
    """Return a bound on the regret of a depth-first order, and each experiment's part in it."""
    place = {experiment: i for i, experiment in enumerate(order.tolist())}
    # Each branch of the root, as the literals that settle it; a lone leaf is a gate of one.
    settling = [[x ^ tree.is_or[0]] for x in tree.leaves[0]]
    settling += [[x ^ tree.is_or[0] for x in leaves] for leaves in tree.leaves[1:]]
    for literals in settling:
        literals.sort(key=lambda x: place[x >> 1])
    settling.sort(key=lambda literals: place[literals[0] >> 1])
    least, most = (np.column_stack([a, 1 - b]).ravel() for a, b in (box, box[::-1]))

    branches, regrets = _Branches(*np.empty((4, len(settling)))), np.empty(len(settling))
    branch_of, within, through = np.zeros(len(prices), np.int64), *np.zeros((2, len(prices)))
    for b, literals in enumerate(settling):
        members, low, high = np.array(literals) >> 1, least[literals], most[literals]
        costs = prices[members]
        regrets[b], within[members] = _inversions(costs, costs, low, high, 0 * costs)
        best = np.argsort(costs / np.maximum(high, 1e-300))
        branches.least_cost[b] = _reach(high[best]) @ costs[best]
        branches.most_cost[b] = _reach(low) @ costs
        branches.least_chance[b], branches.most_chance[b] = np.prod(1 - high), np.prod(1 - low)
        branch_of[members], through[members] = b, (high - low) / max((high - low).sum(), 1e-300)
    bound, blame = _inversions(*branches, regrets)
    return bound, _reach(branches.least_chance)[branch_of] * within + blame[branch_of] * through


def _reach(chances: Floats) -> Floats:
    return np.cumulative_prod(1 - chances[:-1], include_initial=True)


@njit(cache=True)
def _inversions(
    least_cost: Floats, most_cost: Floats, least: Floats, most: Floats, regrets: Floats
) -> tuple[float, Floats]:
    """Return the most that taking branches in turn can lose, and each one's part in that.

    Moving branch i ahead of the later ones that should precede it loses cᵢ − qᵢcⱼ/qⱼ on the items
    that j settles first. `regrets` bound what each branch loses within itself.
    """
    ratios = least_cost / np.maximum(most, 1e-300)
    hopeful, blame = np.argsort(ratios), np.zeros(len(ratios))
    bound, reach, rest = 0.0, 1.0, most_cost.sum()
    for i in range(len(ratios)):
        if reach * rest <= 1e-12 * bound:
            return bound + reach * rest, blame
        bound, unsettled = bound + reach * regrets[i], reach
        for j in hopeful:
            loss = most_cost[i] - least[i] * ratios[j]
            if loss <= 0:
                break
            if j > i:
                bound += unsettled * most[j] * loss
                blame[i] += unsettled * most[j] * loss * (most[i] - least[i])
                blame[j] += reach * loss * (most[j] - least[j])  # in full: j may hide behind others
                unsettled *= 1 - most[j]
        reach, rest = reach * (1 - least[i]), rest - most_cost[i]
    return bound, blame
