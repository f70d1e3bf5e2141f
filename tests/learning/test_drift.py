import math

import numpy as np
import pytest
from scipy.stats import binom

import bayespao as bp
from bayespao.learning.changes import ChangeTest
from bayespao.learning.course import Assessment
from bayespao.learning.drift import Watch
from bayespao.learning.stages import share
from bayespao.strategy.mixture import as_mixture
from bayespao.strategy.orders import in_order
from bayespao.strategy.stepper import Walk
from tests.learning.streams import PAIR, draw


def run(learner, items):
    return np.array([learner(item).cost for item in items])


@pytest.mark.parametrize("mode", [{}, {"independent": True}, {"certify": False}], ids=str)
@pytest.mark.parametrize("n", [3000, 20_000])
def test_swapped_rates_are_relearned(mode, n):
    items = draw({"a": 0.001, "b": 0.5}, n // 10) + draw({"a": 0.5, "b": 0.001}, n - n // 10, 1)
    learner = bp.Learner(PAIR, **mode)
    assert run(learner, items).mean() <= 1.1
    assert learner.plan.strategy.next({}) == "b"
    if learner.certified:
        ((after, why),) = learner.withdrawals
        assert n // 10 < after < n // 10 + 100
        assert why in learner.plan.reason
        assert learner.plan.expected_cost == pytest.approx(1.001, abs=0.01)
    assert learner.certified == mode.get("certify", True)


def test_no_certificate_is_claimed_between_the_alarm_and_relearning():
    learner = bp.Learner(PAIR)
    run(learner, draw({"a": 0.01, "b": 0.5}, 500))
    assert learner.certified
    for item in draw({"a": 0.5, "b": 0.01}, 200):
        learner(item)
        if learner.withdrawals:
            break
    assert not learner.certified
    assert not learner.plan.certified


def test_audits_find_a_change_in_an_experiment_that_the_strategy_never_runs():
    """With `a` first, `b` runs only after a pass of `a`, and there it goes on passing."""
    structure = bp.Structure("a & b", {"a": 2, "b": 1})
    old = draw({"a": 0.1, "b": 1}, 3000)
    new = [{"a": item["a"], "b": item["a"]} for item in draw({"a": 0.1}, 6000, 1)]
    for audit, first in ((0.02, "b"), (0, "a")):
        learner = bp.Learner(structure, audit=audit)
        run(learner, old + new)
        assert (learner.certified, learner.plan.strategy.next({})) == (True, first)


def test_audits_keep_to_their_share_of_the_cost():
    p = {"a": 0.05, "b": 0.9}
    learner = bp.Learner(PAIR, audit=0.05)
    run(learner, draw(p, 1000))
    items = draw(p, 20_000, 1)
    needed = sum(1 + item["a"] for item in items)
    assert needed < run(learner, items).sum() < 1.05 * needed


def test_without_the_watch_a_certificate_stays():
    learner = bp.Learner(PAIR, false_alarm=None)
    run(learner, draw({"a": 0.01, "b": 0.5}, 500))
    items = draw({"a": 0.5, "b": 0.01}, 1000)
    assert run(learner, items).sum() == sum(1 + item["a"] for item in items)
    assert (learner.certified, learner.withdrawals) == (True, ())


def first_alarm(items, bound, believed, level, seed):
    """Watch a certificate for `a` first, with an estimate that says `believed`."""
    certificate = Assessment(in_order(PAIR, ["a", "b"]), bound, bound, "")
    mixture = as_mixture(PAIR, believed)
    watch = Watch(certificate, level=level, audit=0.2, estimate=lambda: mixture, random_seed=seed)
    for item in items:
        lesson = watch.lesson()
        walk = Walk(*lesson)
        walk.run(item)
        if why := watch.observe(walk.row(), walk.cost, lesson.follow_up is not None):
            return why
    return None


def test_a_certificate_that_was_stale_from_the_start_loses_to_a_challenger():
    p = {"a": 0.8, "b": 0.1}
    assert "another strategy" in first_alarm(draw(p, 500), 0.05, p, 0.01, 0)


def test_false_alarms_keep_to_their_rate_when_the_regret_is_just_at_its_bound():
    p, misleading, level, runs = {"a": 0.6, "b": 0.4}, {"a": 0.9, "b": 0.1}, 0.3, 150
    alarms = [first_alarm(draw(p, 600, seed), 0.2, misleading, level, seed) for seed in range(runs)]
    assert runs - alarms.count(None) <= level * runs


@pytest.mark.parametrize("rate", [0.002, 0.1, 0.5])
def test_the_change_test_keeps_to_its_level(rate):
    rng, level, runs, alarms = np.random.default_rng(0), 0.2, 200, 0
    for _ in range(runs):
        test, passes = ChangeTest(1, level), rng.binomial(8, rate, (150, 1))
        alarms += any(test.add(block) == 0 for block in np.stack([8 - passes, passes], axis=1))
    assert alarms <= binom.ppf(0.5, runs, level)


def test_the_change_test_names_the_stream_and_its_memory_is_logarithmic():
    rng, test = np.random.default_rng(0), ChangeTest(3, 0.01)

    def block(rates):
        passes = rng.binomial(32, rates)
        return test.add(np.array([32 - passes, passes]))

    assert {block([0.2, 0.5, 0.9]) for _ in range(4000)} == {None}
    assert len(test.to_record()["marks"]) <= 3 * math.log2(4000)
    assert {block([0.2, 0.8, 0.9]) for _ in range(12)} - {None} == {1}


def test_all_certificates_of_one_life_share_one_delta(monkeypatch):
    from bayespao.learning import stages

    deltas, start = [], stages.start_course
    monkeypatch.setattr(
        stages,
        "start_course",
        lambda s, goal, seed: deltas.append(goal.delta) or start(s, goal, seed),
    )
    learner = bp.Learner(PAIR, delta=0.1)
    for turn in range(4):
        run(learner, draw(dict(zip("ba" if turn % 2 else "ab", (0.01, 0.7), strict=True)), 600))
    assert len(deltas) == len(learner.withdrawals) + 1 == 4
    assert sum(deltas) < 0.1 == learner.plan.delta
    assert sum(map(share, range(100_000))) == pytest.approx(1, abs=1e-5)
