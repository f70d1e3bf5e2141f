"""What a strategy answers, whether it is a table, an order, or one and then the other."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from bayespao.strategy import evaluate
from bayespao.strategy.orders import cheapest_first, in_order, written_order
from bayespao.strategy.table import BY_ORDER, make_table
from bayespao.strategy.tree_orders import tree_order_costs
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.strategy import instances


def cut_short(strategy, nodes):
    """Return the strategy that hands over to written order after the first nodes of a table."""
    experiment, child, cost = (column[:nodes] for column in strategy.table)
    table = make_table(experiment, np.where(child < nodes, child, BY_ORDER), cost)
    return bp.Strategy(strategy.structure, table, order=written_order(strategy.structure).order)


def each_kind(rng, n):
    """Yield a random problem's truth and rates, with a strategy of each kind."""
    spec = random_spec(rng, n)
    structure, truth = bp.Structure(**spec), BruteForce(spec)
    p = random_rates(rng, truth.names)
    yield truth, p, bp.optimize(structure, p)
    yield truth, p, in_order(structure, rng.permutation(truth.names).tolist())
    yield truth, p, cut_short(bp.optimize(structure, p, method="residuals"), 3)


def test_every_way_of_costing_a_strategy_agrees_with_enumeration():
    rng = np.random.default_rng(0)
    for truth, _, strategy in (x for _ in range(25) for x in each_kind(rng, 7)):
        other = bp.Mixture(*instances.random_mixture(rng, truth.names, 2))
        expected, rows = pytest.approx(truth.cost_of(strategy.next, other)), truth.worlds.view("i1")
        assert strategy.expected_cost(other) == expected
        assert other.weights @ strategy.expected_costs(other.rates) == expected
        verdicts, costs, asked = evaluate.trace(strategy, strategy.table, rows, mark=True)
        assert (verdicts == truth.holds).all()
        assert truth.chances(other) @ costs == expected
        assert strategy.costs(rows) == pytest.approx(costs)
        assert (strategy.ran(rows) == asked).all()
        for row in rng.choice(len(rows), 5):
            result = strategy.run(dict(zip(truth.names, truth.worlds[row], strict=True)))
            assert [x in result.outcomes for x in truth.names] == asked[row].tolist()
            assert (result.verdict, result.cost) == (verdicts[row], pytest.approx(costs[row]))


def test_outcomes_from_off_the_path_are_used():
    rng = np.random.default_rng(1)
    for truth, _, strategy in (x for _ in range(25) for x in each_kind(rng, 6)):
        seen = {}
        while allowed := truth.allowed(seen):
            name = strategy.next(seen)
            assert name in allowed if truth.verdict(seen) is None else name is None
            seen[str(rng.choice(allowed))] = bool(rng.integers(2))


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ({"e9": True}, "'e9' is not an experiment"),
        ({"e3": True}, "'e3' cannot have run"),
        ({"e1": "yes"}, "True or False"),
        (["e1"], "give a mapping"),
    ],
)
def test_impossible_outcomes_are_refused(outcomes, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        written_order(bp.examples.hepatitis()).next(outcomes)


@pytest.mark.parametrize("make", [instances.and_or_tree, instances.or_tree, instances.forest])
def test_the_closed_form_for_an_order_on_a_tree(make):
    rng = np.random.default_rng(2)
    for awkward in [False, True] * 10:
        structure = bp.Structure(**make(rng, 9, awkward))
        strategy = in_order(structure, rng.permutation(structure.experiments).tolist())
        *_, rates = instances.random_mixture(rng, structure.experiments, 4, awkward)
        by_table = evaluate.table_costs(strategy.full_table, rates)
        assert tree_order_costs(structure, strategy.order, rates) == pytest.approx(by_table)


def test_a_simulated_cost_is_within_its_stated_error():
    rng = np.random.default_rng(3)
    structure, scores = bp.Structure(**instances.k_of_n(rng, 12, k=6)), []
    p = bp.Mixture(*instances.random_mixture(rng, structure.experiments, 2))
    strategy = cut_short(bp.optimize(structure, p), 200)
    for seed in range(8):
        mean, error = evaluate.simulated_cost(strategy, p, seed)
        scores.append((mean - strategy.expected_cost(p)) / error)
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.8


def test_an_order_too_large_to_write_out_reports_its_error():
    rng = np.random.default_rng(4)
    names = instances.names_of(300)
    rule = " + ".join(f"{rng.integers(1, 999)}*{x}" for x in names) + " >= 70000"
    strategy = written_order(bp.Structure(rule, dict.fromkeys(names, 1)))
    p = dict.fromkeys(names, 0.5)
    cost = strategy.expected_cost(p)
    by_running = [
        strategy.run(dict(zip(names, x, strict=True))).cost for x in rng.random((60, 300)) < 0.5
    ]
    assert 0 < cost.standard_error < 0.5
    assert cost == pytest.approx(np.mean(by_running), abs=4 * np.std(by_running) / 60**0.5)
    assert strategy.expected_costs([[0.5] * 300]) == pytest.approx([cost], abs=1)


def test_replay_gives_na_only_where_a_needed_cell_is_missing():
    structure = bp.Structure("a & b", {"a": 1, "b": 10})
    log = pd.DataFrame({"b": [None, 1, None, 0], "a": [0, 1, 1, None]}, index=[*"wxyz"])
    expected = pd.DataFrame(
        {"verdict": pd.array([False, True, None, None]), "cost": [1, 11, np.nan, np.nan]}, [*"wxyz"]
    )
    for strategy in (written_order(structure), bp.optimize(structure, {"a": 0.5, "b": 0.5})):
        pd.testing.assert_frame_equal(strategy.replay(log), expected)


def test_cheapest_first_counts_a_set_up_only_until_it_is_paid():
    structure = bp.Structure(
        "a & b & c & d",
        {"a": 1, "b": 2, "c": 7, "d": 0},
        requires={"d": "c"},
        setups={"rig": {"cost": 5, "experiments": ["a", "b"]}},
    )
    assert [*cheapest_first(structure).run(dict.fromkeys("abcd", True)).outcomes] == [*"abcd"]


def test_saved_and_pickled_strategies_act_the_same():
    rng = np.random.default_rng(5)
    for truth, p, strategy in each_kind(rng, 7):
        loaded = bp.Strategy.from_record(strategy.to_record(), strategy.structure)
        for copy in (loaded, pickle.loads(pickle.dumps(strategy))):
            assert truth.cost_of(copy.next, p) == truth.cost_of(strategy.next, p)
            assert repr(copy) == repr(strategy)


def test_a_table_with_a_loop_is_not_loaded():
    strategy = bp.optimize(bp.Structure("a & b", {"a": 1, "b": 1}), {"a": 0.5, "b": 0.5})
    looped = replace(strategy, table=strategy.table._replace(child=strategy.table.child * 0))
    with pytest.raises(bp.BayesPAOError, match="damaged"):
        bp.Strategy.from_record(looped.to_record(), strategy.structure)


def test_text_shows_each_ending_with_its_cost_and_chance():
    p = {"a": 0.5, "b": 0.2}
    assert bp.optimize(bp.Structure("a & b", {"a": 1, "b": 10}), p).text(p).splitlines() == [
        "run a",
        "  pass: run b",
        "    pass: holds (cost 11, 10.0% of items)",
        "    fail: fails (cost 11, 40.0% of items)",
        "  fail: fails (cost 1, 50.0% of items)",
    ]
