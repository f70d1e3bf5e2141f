"""Each exact algorithm against enumeration, with ties, free experiments and certain outcomes."""

import json

import numpy as np
import pytest

import bayespao as bp
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.shared_data import HEART, heart_log, reference
from tests.strategy import instances


def any_rule(rng, n, awkward):
    return random_spec(rng, n, awkward=awkward)


def assert_optimal(strategy, spec, p):
    truth = BruteForce(spec)
    optimum = pytest.approx(truth.optimal_cost(p), abs=1e-9)
    assert strategy.is_optimal
    assert truth.cost_of(strategy.next, p) == optimum, (spec, p)
    assert strategy.expected_cost(p) == optimum
    assert strategy.lower_bound == optimum


@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize(
    ("method", "make"),
    [
        ("flat", instances.flat),
        ("forest", instances.forest),
        ("or-tree", instances.or_tree),
        ("k-of-n", instances.k_of_n),
        ("depth-first", instances.two_levels),
        ("siblings", instances.and_or_tree),
        ("lattice", any_rule),
        ("residuals", any_rule),
        ("residuals", instances.dag),
        (None, any_rule),
    ],
)
def test_method_matches_brute_force(method, make, awkward):
    rng = np.random.default_rng(1)
    for _ in range(30):
        spec = make(rng, int(rng.integers(2, 7)), awkward)
        p = random_rates(rng, list(spec["costs"]), awkward)
        assert_optimal(bp.optimize(bp.Structure(**spec), p, method=method), spec, p)


@pytest.mark.parametrize(
    ("method", "make"),
    [
        ("forest", instances.forest),
        ("or-tree", instances.or_tree),
        ("k-of-n", instances.k_of_n),
        ("depth-first", instances.two_levels),
        ("siblings", instances.and_or_tree),
        ("residuals", any_rule),
    ],
)
def test_method_matches_the_lattice_at_larger_sizes(method, make):
    rng = np.random.default_rng(2)
    for awkward in [False, True] * 15:
        spec = make(rng, 11, awkward)
        structure, p = bp.Structure(**spec), random_rates(rng, list(spec["costs"]), awkward)
        optimum = pytest.approx(bp.optimize(structure, p, method="lattice").lower_bound, abs=1e-9)
        strategy = bp.optimize(structure, p, method=method)
        assert (strategy.expected_cost(p), strategy.lower_bound) == (optimum, optimum), (spec, p)


@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("method", [None, "histories"])
def test_mixtures_match_brute_force(method, awkward):
    rng = np.random.default_rng(3)
    for make in [any_rule, any_rule, instances.flat, instances.k_of_n] * 5:
        spec = make(rng, int(rng.integers(2, 6)), awkward)
        p = bp.Mixture(*instances.random_mixture(rng, list(spec["costs"]), 3, awkward))
        assert_optimal(bp.optimize(bp.Structure(**spec), p, method=method), spec, p)


def test_a_cheap_experiment_outside_the_rule_is_run_for_what_it_reveals():
    structure = bp.Structure("a & b", costs={"a": 10, "b": 10, "hint": 1})
    mixture = bp.Mixture(("a", "b", "hint"), [1, 1], [[0, 1, 0], [1, 0, 1]])
    strategy = bp.optimize(structure, mixture)
    assert (strategy.next({}), strategy.expected_cost(mixture)) == ("hint", 11)


def test_opposites_are_run_together_though_a_third_has_the_best_rate():
    structure = bp.Structure("x & y & z", costs=dict.fromkeys("xyz", 1))
    mixture = bp.Mixture(("x", "y", "z"), [1, 1], [[0, 1, 0.45], [1, 0, 0.45]])
    by_rates = bp.optimize(structure, {"x": 0.5, "y": 0.5, "z": 0.45})
    assert bp.optimize(structure, mixture).expected_cost(mixture) == pytest.approx(1.5)
    assert by_rates.expected_cost(mixture) == pytest.approx(1.675)


def test_reference_optima():
    for line in reference("cases/optimal-costs.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        structure, p = bp.Structure(**case["structure"]), case["p"]
        assert structure.probability(p) == pytest.approx(case["probability"]), case["name"]
        for method in (None, "lattice", "residuals", "histories"):
            cost = bp.optimize(structure, p, method=method).expected_cost(p)
            assert cost == pytest.approx(case["optimal_cost"]), (case["name"], method)


def test_heart_log_optima():
    structure, log = bp.Structure(**HEART), heart_log()
    rows = bp.Mixture(tuple(log), np.ones(len(log)), log.to_numpy(float))
    independent = bp.optimize(structure, log.mean())
    assert independent.lower_bound == pytest.approx(217.771127)
    assert independent.expected_cost(rows) == pytest.approx(175.298956)
    assert bp.optimize(structure, rows).lower_bound == pytest.approx(174.217946)
