"""Structures against enumeration of every world."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from bayespao.structure.diagram import build_diagram
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.shared_data import reference


def test_verdicts_permissions_and_costs_of_every_partial_outcome():
    rng = np.random.default_rng(0)
    for n in [3, 4, 5] * 12:
        spec = random_spec(rng, n)
        structure, truth = bp.Structure(**spec), BruteForce(spec)
        rows = np.array([*itertools.product([-1, 0, 1], repeat=n)], np.int8)
        at_once = zip(rows, *structure.resolve(rows), structure.spent(rows), strict=True)
        for row, verdict, may_run, spent in at_once:
            seen = {name: bool(x) for name, x in zip(truth.names, row, strict=True) if x >= 0}
            history = tuple(seen.items())
            assert structure.result(history) == truth.verdict(seen) == [False, True, None][verdict]
            allowed = [truth.names[e] for e in range(n) if may_run[e] == 1 and row[e] < 0]
            assert list(structure.allowed(history)) == truth.allowed(seen) == allowed
            assert [structure.cost(history), spent] == pytest.approx([truth.cost(seen)] * 2)


@pytest.mark.parametrize("awkward", [False, True])
def test_probability(awkward):
    rng = np.random.default_rng(1)
    for n in [*range(1, 10)] * 8:
        spec = random_spec(rng, n, requires=rng.random() < 0.5)
        p = random_rates(rng, list(spec["costs"]), awkward)
        assert bp.Structure(**spec).probability(p) == pytest.approx(BruteForce(spec).probability(p))


def test_published_probabilities_of_fault_trees():
    for line in reference("data/fault-trees.jsonl").read_text("utf-8").splitlines():
        tree = json.loads(line)
        found = bp.Structure(tree["rule"], dict.fromkeys(tree["p"], 1)).probability(tree["p"])
        assert found == pytest.approx(tree["probability"], rel=1e-5, abs=0), tree["name"]


def test_a_tiny_probability_keeps_its_digits():
    structure = bp.Structure("~(~a & ~b)", {"a": 1, "b": 1})
    assert structure.probability({"a": 1e-30, "b": 2e-30}) == pytest.approx(3e-30, 1e-9, 0)


@pytest.mark.parametrize("cost", [None, float("nan"), -1, float("inf"), "2", True])
def test_a_bad_cost_names_its_experiment(cost):
    with pytest.raises(bp.BayesPAOError, match="The cost of 'b' is"):
        bp.Structure("a & b", {"a": 1, "b": cost})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"costs": {"a": 1}}, "'b' is not an experiment; give it a cost"),
        ({"costs": {}}, "costs is empty"),
        ({"costs": [1, 2]}, "give a mapping"),
        ({"costs": {"a": 1, "b": 1, 3: 1}}, "the key 3"),
        ({"costs": {"a": 1e308, "b": 1e308}}, "sum of all costs"),
        ({"requires": {"a": "b", "b": "~a"}}, "cycle: '.' requires '.' requires '.'"),
        ({"requires": {"a": "a"}}, "cycle: 'a' requires 'a'"),
        ({"requires": {"z": "a"}}, "In requires, 'z' is not"),
        ({"requires": {"a": "b &"}}, r"In requires\['a'\]"),
        ({"requires": {"a": ["b"]}}, "give it as text"),
        ({"setups": {"rig": {"cost": 1, "experiments": "ab"}}}, "a list of experiments"),
        ({"setups": {"rig": {"experiments": ["a"]}}}, "give a cost"),
        ({"setups": {"rig": {"cost": -1, "experiments": ["a"]}}}, "set-up 'rig' is -1"),
        ({"setups": {"rig": {"cost": 1, "experiments": ["z"]}}}, "'z' is not an experiment"),
    ],
)
def test_a_bad_definition_is_pointed_at(change, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.Structure(**{"rule": "a & b", "costs": {"a": 1, "b": 1}} | change)


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ({"a": 0.5, "b": 1.2}, r"p\['b'\] is 1.2"),
        ({"a": float("nan"), "b": 1}, r"p\['a'\] is nan"),
        ({"a": 0.5}, "no value for 'b'"),
        ({"a": 0.5, "b": 0.5, "c": 0.5}, "'c' is not an experiment"),
        ([0.5, 0.5], "give a mapping"),
    ],
)
def test_bad_rates_are_pointed_at(p, message):
    structure = bp.Structure("a & b", {"a": 1, "b": 1})
    for use in (structure.probability, lambda p: bp.optimize(structure, p)):
        with pytest.raises(bp.BayesPAOError, match=message):
            use(p)


def test_series_serve_as_mappings():
    structure = bp.Structure("a | b", pd.Series({"a": 1, "b": 2}))
    assert structure.probability(pd.Series({"b": 0.5, "a": 0.2})) == pytest.approx(0.6)


def test_copies_are_equal():
    structure = bp.Structure(**random_spec(np.random.default_rng(2), 8))
    through_json = bp.Structure.from_record(json.loads(json.dumps(structure.to_record())))
    assert {structure} == {through_json, pickle.loads(pickle.dumps(structure))}
    assert structure != bp.Structure(structure.rule, dict.fromkeys(structure.costs, 1))


def test_a_diagram_past_its_limit_is_refused():
    rule = " + ".join(f"{3**i % 1009}*x{i}" for i in range(30)) + " >= 7000"
    circuit = bp.Structure(rule, {f"x{i}": 1 for i in range(30)}).circuit
    with pytest.raises(bp.TooLargeError, match="limit of 1,000 nodes"):
        build_diagram(circuit, [circuit.root >> 1], max_nodes=1000)
