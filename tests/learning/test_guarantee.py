"""Counting false bounds, and the ways in which a certificate is known to go wrong."""

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from bayespao.learning.certificates.candidates import choose_bettors
from bayespao.learning.courses import start_course
from bayespao.learning.goal import Goal
from tests.learning.problems import (
    HARD,
    independent,
    is_false,
    joint,
    large,
    learn,
    near_ties,
    pairs,
    rare_outcomes,
    regret,
    short_circuited,
    stream,
    unit_costs,
)

BOTH = unit_costs("a & b", "ab")
CLOSE = independent(BOTH, [0.4, 0.55])  # b first has a regret of 0.15


def pao(structure, truth, seed=0, **options):
    return bp.pao(
        structure, stream(truth, np.random.default_rng(seed)), random_seed=seed, **options
    )


@pytest.mark.parametrize("way", ["fit", "pao"])
@pytest.mark.parametrize("problem", HARD)
def test_regret_passes_the_bound_in_at_most_delta_of_runs(problem, way):
    assert sum(is_false(*learn(problem, way, seed, delta=0.2)) for seed in range(20)) <= 4


@pytest.mark.parametrize("way", ["fit", "pao"])
@pytest.mark.parametrize("problem", [near_ties, rare_outcomes])
def test_likewise_under_independence(problem, way):
    runs = (learn(problem, way, seed, delta=0.2, independent=True) for seed in range(20))
    assert sum(is_false(*run) for run in runs) <= 4


@pytest.mark.parametrize("learner", [bp.fit, bp.pao])
def test_a_log_sorted_by_outcome_misleads_no_one(learner):
    for seed in range(10):
        log = bp.simulate(BOTH, CLOSE, 1000, random_seed=seed)
        log = log.sort_values(["b", "a"], ascending=[True, False])
        assert not is_false(learner(BOTH, log, epsilon=0.1, random_seed=seed), CLOSE)


def test_items_that_finish_first_do_not_count_first():
    learner = bp.Learner(BOTH, epsilon=0.1, false_alarm=None)
    items = stream(CLOSE, np.random.default_rng(0))
    tickets = [(learner.walk(), next(items)) for _ in range(600)]
    for ticket, item in sorted(tickets, key=lambda pair: (pair[1]["b"], not pair[1]["a"])):
        while ticket.next:
            ticket.report(item[ticket.next])
    assert learner.plan.certified
    assert learner.plan.strategy.next({}) == "a"


@pytest.mark.parametrize("hidden", [0.0, 0.9])
def test_a_short_circuit_log_cannot_settle_the_order(hidden):
    structure = bp.Structure("a & b", costs={"a": 2, "b": 1})
    truth = joint(structure, lambda a, b: b if a else (1 - hidden if b else hidden))
    log = short_circuited(structure, bp.simulate(structure, truth, 20_000, random_seed=0))
    plan = bp.fit(structure, log, epsilon=0.1)
    assert not plan.certified
    assert not is_false(plan, truth)
    assert "lack an outcome" in plan.reason
    assert "'b'" in plan.reason


def test_under_independence_a_short_circuit_log_is_enough():
    log = short_circuited(BOTH, bp.simulate(BOTH, CLOSE, 3000, random_seed=0))
    plan = bp.fit(BOTH, log, epsilon=0.05, independent=True)
    assert (plan.certified, plan.strategy.next({})) == (True, "a")


def test_a_barred_cell_is_not_missing():
    structure = bp.examples.hepatitis()
    log = bp.simulate(structure, dict.fromkeys(structure.experiments, 0.3), 1000, random_seed=0)
    assert log.isna().any(axis=None)
    assert bp.fit(structure, log).certified


@pytest.mark.parametrize("stated", [False, True])
def test_time_outs_that_hide_failures_give_no_false_certificate(stated):
    def slow_to_fail(item):
        if not item["a"] and item["b"]:
            raise TimeoutError
        return item["a"]

    checks, truth = {"a": slow_to_fail, "b": lambda x: x["b"]}, independent(BOTH, [0.3, 0.6])
    plan = pao(
        BOTH, truth, checks=checks, epsilon=0.1, independent=stated, on_error="continue",
        max_items=1500,
    )  # fmt: skip
    assert not is_false(plan, truth)


@pytest.mark.parametrize("stated", [False, True])
def test_all_the_tries_of_one_call_share_one_delta(stated, monkeypatch):
    spent = []

    def watched(*args, **options):
        bettors = choose_bettors(*args, **options)
        spent.extend(np.exp(-bettor.needed) for bettor in bettors)
        return bettors

    for module in ("book", "splits"):
        monkeypatch.setattr(f"bayespao.learning.certificates.{module}.choose_bettors", watched)
    tie = independent(BOTH, [0.5, 0.5])
    pao(BOTH, tie, epsilon=0.01, max_items=1000, independent=stated)
    assert len(spent) > 2
    assert sum(spent) <= 0.95 * 0.05
    spent.clear()
    bp.fit(BOTH, bp.simulate(BOTH, tie, 200, random_seed=0), epsilon=0.01, independent=stated)
    assert len(spent) > 2
    assert sum(spent) <= 0.95 * 0.05 + 1e-12


def test_the_certified_strategy_is_not_refitted():
    course = start_course(BOTH, Goal(epsilon=0.3), 0)
    while not course.finished:
        course.observe(np.int8([0, 1]))
    certificate = course.assess()
    for _ in range(500):
        course.observe(np.int8([1, 0]))
    assert course.assess() is certificate
    assert course.lesson().strategy.next({}) == "a"


def test_the_largest_loss_counts_outcomes_never_seen_and_set_ups():
    setups = {"rig": {"cost": 100, "experiments": ["b"]}}
    structure = bp.Structure("a & b", costs={"a": 1, "b": 1}, setups=setups)
    log = pd.DataFrame({"a": [1] * 30, "b": [0] * 30})
    truth = independent(structure, [0.95, 0.0])  # gives this log one time in five
    plan = bp.fit(structure, log, epsilon=0.5, priors={"a": (1000, 1)})
    assert not is_false(plan, truth)


def test_no_item_is_needed_when_no_loss_can_pass_epsilon():
    plan = pao(BOTH, CLOSE, epsilon=1)
    assert (plan.certified, plan.n_items, plan.spent) == (True, 0, 0)


def test_the_bound_holds_for_an_epsilon_that_was_not_asked_for():
    logs = [bp.simulate(BOTH, CLOSE, 60, random_seed=seed) for seed in range(20)]
    plans = [bp.fit(BOTH, log, epsilon=1e-4) for log in logs]
    assert sum(is_false(plan, CLOSE) for plan in plans) <= 1
    assert np.median([plan.regret_bound for plan in plans]) < 0.5


def test_discounts_and_repeats_add_no_evidence():
    log = bp.simulate(BOTH, CLOSE, 40, random_seed=0)
    once = bp.fit(BOTH, log, epsilon=0.01)
    with pytest.warns(bp.BayesPAOWarning):
        repeated = bp.fit(BOTH, pd.concat([log.reset_index(names="item")] * 50), epsilon=0.01)
    assert (repeated.n_items, repeated.regret_bound) == (40, once.regret_bound)

    old, new = independent(BOTH, [0.1, 0.9]), independent(BOTH, [0.9, 0.1])
    parts = [bp.simulate(BOTH, p, n, random_seed=0) for p, n in ((old, 900), (new, 100))]
    plan = bp.fit(BOTH, pd.concat(parts, ignore_index=True), epsilon=0.1, half_life=10)
    assert plan.population.p["a"] > 0.7
    assert not is_false(plan, bp.Mixture(("a", "b"), [9, 1], np.r_[old.rates, new.rates]))


@pytest.mark.parametrize("stated", [False, True])
def test_a_wrong_prior_costs_items_and_not_the_guarantee(stated):
    wrong = {"a": (1e6, 1), "b": (1, 1e6)}
    for seed in range(3):
        plan = pao(BOTH, CLOSE, seed, epsilon=0.1, priors=wrong, independent=stated)
        assert (plan.certified, plan.strategy.next({})) == (True, "a")


def test_known_rates_need_no_items_under_independence():
    plan = pao(BOTH, CLOSE, epsilon=0.01, known={"a": 0.4, "b": 0.55}, independent=True)
    assert (plan.n_items, plan.regret_bound, plan.strategy.next({})) == (0, 0, "a")


@pytest.mark.parametrize("stated", [False, True])
def test_a_known_rate_that_the_log_contradicts_is_dropped(stated):
    log = bp.simulate(BOTH, CLOSE, 2000, random_seed=0)
    plan = bp.fit(BOTH, log, known={"b": 0.0}, independent=stated)
    assert "reject the known probability" in plan.reason
    assert plan.expected_cost == pytest.approx(1.4, abs=0.04)


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("way", ["fit", "pao"])
def test_opposites_go_first_whatever_was_stated(way, stated):
    structure = unit_costs("x & y & z", "xyz")
    truth = joint(structure, lambda x, y, z: (x != y) * (0.45 if z else 0.55))
    options = {"epsilon": 0.05, "independent": stated}
    if way == "fit":
        plan = bp.fit(structure, bp.simulate(structure, truth, 5000, random_seed=0), **options)
    else:
        plan = pao(structure, truth, **options)
    assert plan.certified
    assert plan.strategy.expected_cost(truth) == pytest.approx(1.5)
    assert plan.expected_cost == pytest.approx(1.5, abs=0.12)
    assert ("reject independence" in plan.reason) == stated


@pytest.mark.parametrize(("rule_of", "n"), [(" & ".join, 200), (pairs, 30)])
def test_independence_reaches_many_experiments(rule_of, n):
    structure, truth = large(rule_of, n)
    plan = pao(structure, truth, independent=True, rel_epsilon=0.1, max_items=20_000)
    assert plan.certified
    assert regret(plan, truth) <= plan.regret_bound
    assert plan.spent < 0.5 * plan.n_items * structure.total_cost


def test_many_dependent_experiments_get_a_strategy_a_wide_bound_and_the_reason():
    structure, truth = large(" & ".join, 14)
    truth = bp.Mixture(truth.experiments, [1, 1], np.r_[truth.rates / 4, 1 - truth.rates / 4])
    log = bp.simulate(structure, truth, 1000, random_seed=0)
    for plan in (
        bp.fit(structure, log),
        bp.fit(structure, log, independent=True),
        pao(structure, truth, independent=True),
    ):
        assert not plan.certified
        assert "up to 12 experiments" in plan.reason
        assert plan.regret_bound > 0.5 * structure.total_cost
    early, late = (bp.pao(structure, log[:n], independent=True) for n in (100, 1000))
    assert regret(late, truth) < regret(early, truth)
    with pytest.raises(bp.TooLargeError, match="independent=True"):
        bp.pao(structure, iter(pytest.fail, None))
