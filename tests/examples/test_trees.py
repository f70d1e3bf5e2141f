import numpy as np
import pytest
from scipy import stats

import bayespao as bp


def cheapest(tree, state):
    return min((cost + cheapest(tree, child) for child, cost in tree.successors(state)), default=0)


@pytest.mark.parametrize("depth", [1, 2, 4])
@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_the_optimum_is_that_of_brute_force(depth, distribution):
    tree = bp.examples.random_tree(3, depth=depth, distribution=distribution, random_seed=depth)
    assert tree.optimal_cost == pytest.approx(cheapest(tree, tree.start))


@pytest.mark.parametrize(
    ("distribution", "law"),
    [("normal", stats.norm()), ("uniform", stats.uniform(-(3**0.5), 12**0.5))],
)
def test_leaves_and_errors_follow_the_stated_law(distribution, law):
    tree = bp.examples.random_tree(10, distribution=distribution, bias=0.02, random_seed=0)
    states = [(3, position) for position in range(1000)]
    leaves = [cost - 100 for state in states[:300] for _, cost in tree.successors(state)]
    errors = np.array([tree.heuristic(x) - 1.02 * tree.cost_to_go(x) for x in states])
    assert stats.kstest(leaves, law.cdf).pvalue > 0.01
    assert stats.kstest(errors / 10**0.5, law.cdf).pvalue > 0.01


def test_a_tree_too_large_is_refused():
    with pytest.raises(bp.TooLargeError, match="branching 50 and depth 9"):
        bp.examples.random_tree(50, depth=9)
