"""Look-ahead and the lower bound, against the exact optimum."""

import json

import numpy as np
import pytest

import bayespao as bp
from bayespao.strategy.orders import cheapest_first, written_order
from tests.brute_force import BruteForce, random_costs, random_rates, random_rule, random_spec
from tests.shared_data import reference
from tests.strategy import instances

KINDS = [
    lambda rng, n, awkward: random_spec(rng, n, awkward=awkward),
    lambda rng, n, awkward: random_spec(rng, n, awkward=awkward, requires=False),
    lambda rng, n, awkward: (
        instances.k_of_n(rng, n, awkward) | {"setups": random_spec(rng, n)["setups"]}
    ),
    instances.and_or_tree,
    instances.or_tree,
    instances.dag,
]


def rivals(structure, p):
    return min(order(structure).expected_cost(p) for order in (written_order, cheapest_first))


@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("classes", [1, 3])
def test_the_optimum_lies_between_the_bound_and_the_cost_at_any_effort(classes, awkward):
    rng = np.random.default_rng(classes)
    for make in KINDS * 12:
        spec = make(rng, int(rng.integers(3, 9)), awkward)
        structure = bp.Structure(**spec)
        p = bp.Mixture(*instances.random_mixture(rng, structure.experiments, classes, awkward))
        strategy = bp.optimize(structure, p, method="look-ahead", effort=10 ** rng.uniform(-4, -1))
        cost, optimum = strategy.expected_cost(p), bp.optimize(structure, p).lower_bound
        assert BruteForce(spec).cost_of(strategy.next, p) == pytest.approx(cost)
        assert strategy.lower_bound <= optimum + 1e-12, spec
        assert optimum - 1e-9 <= cost <= rivals(structure, p) + 1e-9
        assert not strategy.is_optimal or cost == pytest.approx(optimum)


def test_look_ahead_is_within_one_per_cent_on_average():
    rng, excess, slack = np.random.default_rng(4), [], []
    for n in [10, 11, 12] * 8:
        structure = bp.Structure(**random_spec(rng, n))
        p = random_rates(rng, structure.experiments)
        if optimum := bp.optimize(structure, p).lower_bound:
            strategy = bp.optimize(structure, p, method="look-ahead")
            excess.append(strategy.expected_cost(p) / optimum - 1)
            slack.append(strategy.lower_bound / optimum)
    assert np.mean(excess) < 0.01
    assert 0.7 < np.mean(slack) <= max(slack) <= 1


def test_depth_first_claims_nothing_past_depth_two():
    structure = bp.Structure("(a | b) & c | d", {"a": 1, "b": 9, "c": 3, "d": 9})
    p = {"a": 0.5, "b": 0.1, "c": 0.8, "d": 0.6}
    strategy = bp.optimize(structure, p, method="depth-first")
    assert (strategy.expected_cost(p), strategy.is_optimal) == (pytest.approx(11.86), False)
    assert strategy.lower_bound == pytest.approx(9.76)


def test_weights_too_fine_for_64_bits_still_stop_on_time():
    names = instances.names_of(6)
    weights = [10**25, 10**25 + 1, 10**25 - 1, 3, 2, 2 * 10**25]
    rule = " + ".join(f"{w}*{x}" for w, x in zip(weights, names, strict=True))
    structure = bp.Structure(f"{rule} >= {2 * 10**25 + 3}", dict.fromkeys(names, 1))
    p, rows = dict.fromkeys(names, 0.5), np.arange(64)[:, None] >> np.arange(6) & 1
    for method in ("look-ahead", "lattice"):
        strategy = bp.optimize(structure, p, method=method)
        for row in rows.tolist():
            result = strategy.run(dict(zip(names, row, strict=True)))
            total = sum(w * x for w, x in zip(weights, row, strict=True))
            assert result.verdict == (total >= 2 * 10**25 + 3)
            assert structure.result(tuple(result.outcomes.items())[:-1]) is None


@pytest.mark.parametrize("make", [instances.flat, instances.forest, instances.and_or_tree])
def test_a_mixture_of_hundreds_beats_simple_orders_and_the_mean_rates(make):
    rng = np.random.default_rng(5)
    structure = bp.Structure(**make(rng, 200))
    p = bp.Mixture(*instances.random_mixture(rng, structure.experiments, 3))
    strategy = bp.optimize(structure, p)
    on_average = bp.optimize(structure, dict(zip(p.experiments, p.weights @ p.rates, strict=True)))
    cost = strategy.expected_cost(p)
    assert (strategy.method, strategy.is_optimal) == ("look-ahead", False)
    assert cost / 3 < strategy.lower_bound < cost < rivals(structure, p)
    assert cost <= on_average.expected_cost(p) * 1.001


def assert_legal_on_simulated_items(strategy, p, rng, items):
    structure = strategy.structure
    for _ in range(items):
        result = strategy.run({name: rng.random() < rate for name, rate in p.items()})
        history = tuple(result.outcomes.items())
        assert result.verdict is structure.result(history) is not None
        assert structure.result(history[:-1]) is None
        assert all(x in structure.allowed(history[:i]) for i, (x, _) in enumerate(history[:20]))


def test_a_large_tangled_rule_is_run_legally():
    rng, names = np.random.default_rng(6), instances.names_of(45)
    spec = random_spec(rng, 45) | {
        "rule": f"atleast(2, {', '.join(random_rule(rng, names[i::4]) for i in range(4))})"
    }
    structure, p = bp.Structure(**spec), random_rates(rng, names)
    assert_legal_on_simulated_items(bp.optimize(structure, p, effort=0.02), p, rng, 30)


def test_fault_trees():
    rng = np.random.default_rng(7)
    for line in reference("data/fault-trees.jsonl").read_text("utf-8").splitlines():
        tree = json.loads(line)
        structure = bp.Structure(tree["rule"], random_costs(rng, tree["p"]))
        for p in (tree["p"], random_rates(rng, tree["p"])):
            strategy = bp.optimize(structure, p, effort=0.2)
            cost = strategy.expected_cost(p)
            assert cost / 2 < strategy.lower_bound <= cost + 4 * cost.standard_error + 1e-9
            assert_legal_on_simulated_items(strategy, p, rng, 3)
