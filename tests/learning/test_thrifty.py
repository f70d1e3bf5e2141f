from functools import partial

import numpy as np
import pytest

import bayespao as bp
from bayespao.logs.simulate import simulate_rows
from tests.benchmarks.bench_thrift import KINDS, excesses, learned
from tests.learning.streams import HEPATITIS, RATES, draw


@pytest.mark.parametrize("kind", KINDS)
def test_its_total_cost_comes_within_two_per_cent_of_the_optimum(kind):
    costs = excesses(kind, 0, {"excess": partial(learned, certify=False)})
    assert costs["excess"] < 0.02 * costs["optimum"]


def test_nothing_runs_after_the_verdict_and_nothing_is_claimed():
    learner = bp.Learner(HEPATITIS, certify=False)
    for item in draw(RATES, 500):
        *before_last, _ = learner(item).outcomes.items()
        assert HEPATITIS.result(tuple(before_last)) is None
    plan = learner.plan
    regret = plan.strategy.expected_cost(RATES) - bp.optimize(HEPATITIS, RATES).lower_bound
    assert regret < 0.1 < plan.regret_bound
    assert not plan.certified
    assert "certify=True" in plan.reason


@pytest.mark.parametrize(
    ("costs", "classes", "optimum"),
    [
        ({"x": 1, "y": 1, "z": 1}, [[1, 0, 0.45], [0, 1, 0.45]], 1.5),
        ({"a": 2, "b": 1}, [[1, 1], [0, 0]], 2.0),
    ],
    ids=["opposites", "copies"],
)
def test_it_finds_dependence_that_one_order_would_hide(costs, classes, optimum):
    structure = bp.Structure(" & ".join(costs), costs)
    truth = bp.Mixture(tuple(costs), np.ones(2), classes)
    for seed in range(6):
        learner = bp.Learner(structure, certify=False, random_seed=seed)
        for row in simulate_rows(structure, truth, 3000, random_seed=seed).tolist():
            learner(dict(zip(costs, row, strict=True)))
        assert learner.plan.strategy.expected_cost(truth) == pytest.approx(optimum)


def test_known_probabilities_need_no_trial():
    both = bp.Structure("a & b", {"a": 1, "b": 1})
    learner = bp.Learner(both, certify=False, independent=True, known={"a": 0.9, "b": 0.1})
    results = [learner(item) for item in draw({"a": 0.9, "b": 0.1}, 300)]
    assert {next(iter(result.outcomes)) for result in results} == {"b"}
