import itertools
from functools import cache

import numpy as np
import pytest

import bayespao as bp
from bayespao.structure.reach import (
    cost_floor,
    is_tree_like,
    path,
    reach_probabilities,
    remaining_costs,
)
from bayespao.structure.ways import find_ways
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.decision_structures import Fatigue, Opaque, Satisfiability


def legal_states(brute):
    """Return every set of outcomes that can be reached, past the verdict too."""
    states = [frozenset()]
    for state in states:
        for name, passed in itertools.product(brute.allowed(dict(state)), (False, True)):
            if (longer := state | {(name, passed)}) not in states:
                states.append(longer)
    return states


def best_reach(brute, target, p):
    @cache
    def best(state):
        seen = dict(state)
        if brute.verdict(seen) is not None:
            return 0
        return max(
            1
            if x == target
            else p[x] * best(state | {(x, True)}) + (1 - p[x]) * best(state | {(x, False)})
            for x in brute.allowed(seen)
        )

    return best(frozenset())


def test_the_papers_own_examples():
    hepatitis = bp.examples.hepatitis()
    p = {"e1": 0.9, "e2": 0.8, "e3": 0.3, "e4": 0.2, "e5": 0.6, "e6": 0.5}
    assert is_tree_like(hepatitis)
    assert path(hepatitis, "e1") == ()
    assert path(hepatitis, "e4") == (("e1", True),)
    assert list(remaining_costs(hepatitis).values()) == [10, 10, 9, 9, 8, 8]
    assert list(reach_probabilities(hepatitis, p).values()) == [1, 1, 0.9, 0.9, 0.8, 0.8]
    assert cost_floor(hepatitis) == 2


@pytest.mark.parametrize("seed", range(60))
def test_definitions_2_6_and_7_hold_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 4 + seed % 2, awkward=seed % 3 == 0)
    brute, structure = BruteForce(spec), bp.Structure(**spec)
    p, states = random_rates(rng, brute.names), legal_states(brute)
    entries = {x: [s for s in states if x in brute.allowed(dict(s))] for x in brute.names}
    minimal = {x: [s for s in ss if not any(t < s for t in ss)] for x, ss in entries.items()}
    cost = {state: brute.cost(dict(state)) for state in states}
    most = {
        x: max((cost[t] - cost[s] for s in ss for t in states if s < t), default=0)
        for x, ss in entries.items()
    }
    reach = {x: best_reach(brute, x, p) for x in brute.names}
    cheapest = min(cost[s] for s in states if brute.verdict(dict(s)) is not None)

    for view in [structure, Opaque(structure)][: 2 - seed % 2]:
        assert is_tree_like(view) == all(len(ways) <= 1 for ways in minimal.values())
        assert remaining_costs(view) == pytest.approx(most)
        assert reach_probabilities(view, p) == pytest.approx(reach)
        assert cost_floor(view) == pytest.approx(cheapest)
        ways = find_ways(view)
        for name in ways.single:
            steps = (*ways.path(name), (name, True))
            assert [frozenset(steps[:-1])] == minimal[name]
            assert all(x in brute.allowed(dict(steps[:k])) for k, (x, _) in enumerate(steps))
            assert (name in ways.open) == (reach[name] > 0)


def test_an_experiment_whose_path_decides_the_verdict_is_never_reached():
    structure = bp.Structure("a | b", costs={"a": 1, "b": 1}, requires={"b": "a"})
    assert path(structure, "b") == (("a", True),)
    assert reach_probabilities(structure, {"a": 0.9, "b": 0.5}) == {"a": 1, "b": 0}


def test_an_experiment_that_is_never_allowed_has_no_path():
    structure = bp.Structure("a | b", costs={"a": 1, "b": 1}, requires={"b": "a & ~a"})
    assert path(structure, "b") is None
    assert remaining_costs(structure) == {"a": 1, "b": 0}


def test_a_set_up_counts_in_d_unless_the_path_has_paid_it():
    structure = bp.Structure(
        "b & d",
        costs={"a": 1, "b": 2, "c": 4, "d": 8},
        requires={"b": "a", "d": "c"},
        setups={"rig": {"cost": 100, "experiments": ["a", "b", "d"]}},
    )
    assert remaining_costs(structure) == {"a": 115, "b": 14, "c": 115, "d": 111}


def test_past_the_limit_d_is_an_upper_bound():
    names = [f"x{i}" for i in range(10)]
    structure = bp.Structure("y", dict.fromkeys([*names, "y"], 1), requires={"y": "|".join(names)})
    assert remaining_costs(structure)["y"] == 11  # exactly, 10


def test_costs_may_depend_on_order_and_outcome():
    # The dearest run is a, b, c, all failing: 2 + 8 + 18. From c on, it is a, c, b: 12 + 12.
    assert remaining_costs(Fatigue()) == {"a": 28, "b": 26, "c": 24}
    assert cost_floor(Fatigue()) == 1


@pytest.mark.parametrize(
    ("formula", "reach"), [(lambda x, y: x != y, 1), (lambda x, y: x + y > 2, 0)]
)
def test_reach_decides_satisfiability_as_in_theorem_2(formula, reach):
    structure = Satisfiability(2, formula)
    assert reach_probabilities(structure, dict.fromkeys(structure.experiments, 1))["g"] == reach
    assert not is_tree_like(structure)


def test_a_long_chain_needs_no_recursion():
    names = [f"x{i}" for i in range(5000)]
    chain = bp.Structure(
        names[-1], dict.fromkeys(names, 1), requires=dict(zip(names[1:], names, strict=False))
    )
    assert len(path(chain, names[-1])) == 4999
    assert list(remaining_costs(chain).values()) == list(range(5000, 0, -1))
    assert reach_probabilities(chain, dict.fromkeys(names, 0.999))["x1000"] == pytest.approx(
        0.999**1000
    )


def test_refusals_name_the_experiment(monkeypatch):
    either = bp.Structure("c", {"a": 1, "b": 1, "c": 1}, requires={"c": "a | b"})
    with pytest.raises(bp.BayesPAOError, match="No single path says when 'c'"):
        path(either, "c")
    with pytest.raises(bp.BayesPAOError, match="'z' is not an experiment"):
        path(either, "z")
    monkeypatch.setattr("bayespao.structure.histories.MAX_HISTORIES", 20)
    with pytest.raises(bp.TooLargeError, match="over 20 legal histories"):
        is_tree_like(Fatigue())
