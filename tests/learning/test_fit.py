import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.shared_data import HEART, heart_log

THREE = bp.Structure("a & b & c", costs={"a": 1, "b": 2, "c": 3})


@pytest.mark.parametrize("seed", range(3))
def test_the_heart_log_gives_a_certified_strategy_near_its_own_optimum(seed):
    log = heart_log()
    plan = bp.fit(bp.Structure(**HEART), log, random_seed=seed)
    assert plan.strategy.replay(log).cost.mean() <= 177
    assert plan.expected_cost == pytest.approx(175.3, rel=0.05)
    assert (plan.certified, plan.n_items) == (True, 297)
    assert plan.spent == pytest.approx(297 * 317.87)


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("rows", [0, 1, 50])
def test_an_unseen_experiment_stays_unknown(rows, independent):
    log = pd.DataFrame({"a": [None] * rows, "b": [0] * rows, "c": [1] * rows}, dtype="boolean")
    plan = bp.fit(THREE, log, independent=independent)
    assert np.isfinite([plan.expected_cost, plan.regret_bound, plan.epsilon]).all()
    assert plan.population.p["a"] == pytest.approx(0.5)
    assert not plan.certified
    assert plan.regret_bound >= 1 or rows == 50


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_the_bound_covers_the_regret_on_random_structures(seed, independent):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 5, awkward=seed % 2 == 0)
    structure, p = bp.Structure(**spec), random_rates(rng, spec["costs"], awkward=seed % 3 == 0)
    log, brute = bp.simulate(structure, p, 150, random_seed=seed), BruteForce(spec)
    for learner in (bp.fit, bp.pao):
        plan = learner(structure, log, independent=independent, delta=0.01)
        regret = brute.cost_of(plan.strategy.next, p) - brute.optimal_cost(p)
        assert regret <= plan.regret_bound + 1e-9


def test_one_log_gives_one_plan_in_any_order_and_any_unit():
    log = bp.simulate(THREE, {"a": 0.7, "b": 0.4, "c": 0.2}, 200, random_seed=0)
    plan = bp.fit(THREE, log)
    assert bp.fit(THREE, log[::-1]).regret_bound == plan.regret_bound
    dearer = bp.Structure(THREE.rule, {name: 1024 * cost for name, cost in THREE.costs.items()})
    assert bp.fit(dearer, log).regret_bound == pytest.approx(1024 * plan.regret_bound)


def test_an_uncertified_plan_says_what_would_help():
    log = bp.simulate(THREE, {"a": 0.7, "b": 0.4, "c": 0.2}, 30, random_seed=0)
    assert "or more, or raise ε" in bp.fit(THREE, log).reason
    assert "far more" in bp.fit(THREE, log, epsilon=1e-300).reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "epsilon is 0"),
        ({"delta": 1}, "delta is 1"),
        ({"independent": "yes"}, "independent is 'yes'"),
        ({"epsilom": 1}, "did you mean 'epsilon'"),
        ({"known": {"d": 0.5}}, "'d'"),
        ({"random_seed": -1}, "random_seed is -1"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.fit(THREE, pd.DataFrame({"a": [1], "b": [0], "c": [1]}), **options)


def test_swapped_arguments_get_a_short_error():
    with pytest.raises(bp.BayesPAOError, match="structure is a DataFrame; give"):
        bp.fit(pd.DataFrame({"a": [1, 0]}), THREE)
