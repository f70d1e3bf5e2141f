"""What each way of ranking achieves."""

import numpy as np
import pytest

import bayespao as bp
from models.tour import run as tour
from models.trees.run import grow, measure, search
from tests.search import problems

TREES = grow(100)


def test_the_reports_two_searches_match_an_independent_simulation():
    for method, expanded, gap in [("conventional", 608, 0.040), ("paper", 61, 0.31)]:
        found = measure(TREES, method)
        assert found.expanded == pytest.approx(expanded, abs=3 * found["expanded se"])
        assert found.gap == pytest.approx(gap, abs=3 * found["gap se"])


def test_the_default_is_as_good_as_conventional_search_from_far_fewer_nodes():
    found = measure(TREES, "pooled")
    assert found.gap < 0.04
    assert found.expanded < 608 / 12


@pytest.mark.parametrize("method", ["conventional", "paper"])
def test_listing_only_the_cheapest_leaf_changes_nothing(method):
    for tree in TREES[:5]:
        whole, quick = bp.bhs(*tree.problem, noise=tree.noise, method=method), search(tree, method)
        assert (quick.cost, quick.expanded) == pytest.approx((whole.cost, whole.expanded))


@pytest.mark.parametrize("make", [problems.roads, problems.terrain, problems.hops])
def test_the_default_finds_better_paths_than_conventional_search_on_graphs(make):
    instances = [make(seed) for seed in range(10)]
    pooled, conventional = (
        np.mean([x.gap(x.search(method=method).cost) for x in instances])
        for method in ("pooled", "conventional")
    )
    assert pooled < min(conventional, 0.01)


def test_total_costs_are_pooled_only_where_dear_steps_leave_less_to_go():
    assert problems.hops(0).search().families.totals
    assert not any(search(tree, "pooled").families.totals for tree in TREES[:20])


@pytest.mark.parametrize("stand_in", [9999, 1e9, 1e300])
def test_a_stand_in_for_infinity_acts_as_a_dead_end(stand_in):
    def solve(tree, value):
        def heuristic(state):
            return value if state[1] % 7 == 3 else tree.heuristic(state)

        return bp.bhs(tree.start, tree.successors, heuristic, tree.is_goal, noise=tree.noise)

    huge, dead = ([solve(tree, value) for tree in TREES[:10]] for value in (stand_in, np.inf))
    assert sum(x.expanded for x in huge) == pytest.approx(sum(x.expanded for x in dead), rel=0.2)
    assert max(x.families.spreads.within2 for x in huge) < 5


@pytest.mark.parametrize("estimates", [[5.0], [5.0] * 4, [4.0, np.inf, 6.0]])
@pytest.mark.parametrize("noise", [0, 1])
def test_awkward_families_get_finite_beliefs_that_collapse_only_without_noise(estimates, noise):
    edges = {-1: [(i, 1) for i in range(len(estimates))]}
    heuristic = {-1: 6, **dict(enumerate(estimates))}
    result = bp.bhs(
        -1, lambda x: edges.get(x, [("end", 5)]), heuristic.get, lambda x: x == "end", noise=noise
    )
    live = result.to_frame().query("depth == 1 and status != 'dead end'")
    assert result.cost == 6
    assert live["mean"].between(4, 6).all()
    assert (live.sd > 0.3).all() if noise else (live.sd == 0).all()


@pytest.mark.parametrize("noise", [1e-160, 1e-99, 1e99])
@pytest.mark.parametrize("unit", [1e-150, 1, 1e200])
def test_no_scale_of_noise_or_cost_hides_a_solution(noise, unit):
    tree = bp.examples.random_tree(3, random_seed=0)

    def successors(state):
        return [(child, unit * step) for child, step in tree.successors(state)]

    result = bp.bhs(tree.start, successors, tree.heuristic, tree.is_goal, noise=noise)
    assert result.status == "solved"
    assert np.isfinite(result.beliefs).all()


def test_noise_is_learned_from_repeats():
    tree, rng = TREES[0], np.random.default_rng(0)

    def rollouts(state):
        return rng.normal(tree.cost_to_go(state), 6, 4)

    result = bp.bhs(tree.start, tree.successors, rollouts, tree.is_goal)
    assert result.method == "pooled"
    assert result.to_frame().query("status != 'goal'").noise.mean() == pytest.approx(3, rel=0.1)


def test_a_constant_function_of_the_state_is_the_same_as_a_number():
    tree = TREES[1]
    by_state, fixed = (bp.bhs(*tree.problem, noise=x) for x in (lambda _: tree.noise, tree.noise))
    assert by_state.states == fixed.states


def test_beliefs_are_those_of_dense_gaussian_conditioning():
    tree = bp.examples.random_tree(5, random_seed=0)
    result = bp.bhs(*tree.problem, noise=lambda state: 2.5 + state[1] % 3)
    nodes, at = result.nodes, result.fitted
    within2, between2, doubt2 = result.families.spreads
    family, depth = (x[at, None] == x[at] for x in (nodes.family, nodes.depth))
    prior = within2 * np.eye(len(at)) + between2 * family + 1e6 * depth
    gain = prior @ np.linalg.inv(prior + np.diag(nodes.variance[at]))
    doubt = doubt2 * nodes.variance[at] / (nodes.variance[at] + within2)
    mean, sd = result.beliefs
    assert mean[at] == pytest.approx(gain @ nodes.estimate[at], abs=0.01)
    assert sd[at] ** 2 - doubt == pytest.approx(np.diag(gain) * nodes.variance[at], rel=1e-3)


def test_revealed_costs_widen_a_spread_that_the_steps_understate():
    trees = [problems.ragged_tree(seed, noise=8, size=1000) for seed in range(60)]
    assert np.mean([tree.gap(tree.search().cost) for tree in trees]) < 0.09


def test_pooled_rollouts_find_shorter_tours_than_their_raw_means():
    distance = tour.straight_lines(np.random.default_rng(0).random((25, 2)))
    pooled, raw = (sum(tour.search(distance, seed, w).cost for seed in range(3)) for w in (None, 1))
    assert pooled < 0.95 * raw
