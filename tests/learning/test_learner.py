import asyncio
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayespao as bp
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.learning.streams import HEPATITIS, PAIR, RATES, answer, draw, essence, lookups

MODES = [{}, {"independent": True}, {"certify": False}]
every_mode = pytest.mark.parametrize("mode", MODES, ids=["default", "independent", "thrifty"])


@every_mode
@pytest.mark.parametrize("seed", range(8))
def test_every_item_gets_its_true_verdict_from_allowed_experiments_run_once(mode, seed):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 5)
    truth, ran = BruteForce(spec), {}

    def check(name):
        def run(item):
            assert name in truth.allowed(ran)
            ran[name] = item[name]
            return item[name]

        return run

    learner = bp.Learner(bp.Structure(**spec), {x: check(x) for x in truth.names}, **mode)
    total = 0.0
    for item in draw(random_rates(rng, truth.names), 60, seed):
        ran.clear()
        result = learner(item)
        assert (result.verdict, result.outcomes) == (truth.verdict(item), ran)
        assert result.cost == pytest.approx(truth.cost(ran))
        total += result.cost
    assert (learner.plan.n_items, learner.plan.spent) == (60, pytest.approx(total))


@every_mode
def test_a_guard_prevents_division_by_zero_while_exploring_too(mode):
    guarded = bp.Structure("nonzero & big", {"nonzero": 5, "big": 1}, requires={"big": "nonzero"})
    checks = {"nonzero": lambda x: x != 0, "big": lambda x: 10 / x > 1}
    values = np.random.default_rng(0).integers(0, 100, 100_000).tolist()
    learner = bp.Learner(guarded, checks, **mode)
    assert [learner(x).verdict for x in values] == [0 < x < 10 for x in values]


@pytest.mark.parametrize("costs", [{"b": None}, {"b": float("nan")}, {"b": -1}, {}])
def test_a_cost_that_is_no_cost_is_refused_by_name(costs):
    with pytest.raises(bp.BayesPAOError, match="'b'"):
        bp.Learner(bp.Structure("a & b", {"a": 1} | costs))


def time_out(item):
    raise TimeoutError("no answer")


def test_an_exception_propagates_and_its_item_still_counts():
    guarded = bp.Structure("a & b", {"a": 1, "b": 2}, requires={"b": "a"})
    learner = bp.Learner(guarded, {"a": lambda item: True, "b": time_out})
    with pytest.raises(TimeoutError, match="no answer") as caught:
        learner(None)
    assert "'b'" in caught.value.__notes__[0]
    assert (learner.n_items, learner.spent) == (1, 3)
    assert learner.plan.counts.patterns.tolist() == [[1, -1]]


@every_mode
def test_going_on_leaves_the_verdict_unknown_unless_the_others_decide_it(mode):
    learner = bp.Learner(PAIR, {"a": time_out, "b": bool}, on_error="continue", **mode)
    for passes in [True, False] * 20:
        result = learner(passes)
        assert result.verdict is (None if passes else False)
        assert result.cost == 1 + len(result.errors)
    assert learner.plan.counts.trials.tolist() == [0, 40]


@pytest.mark.parametrize("value", [None, "yes", 0.9, 1])
@pytest.mark.parametrize("on_error", ["raise", "continue"])
def test_what_is_no_outcome_is_never_read_by_its_truth(value, on_error):
    learner = bp.Learner(PAIR, dict.fromkeys("ab", lambda item: value), on_error=on_error)
    with pytest.raises(bp.BayesPAOError, match="True or False"):
        learner(None)
    assert (learner.spent, learner.plan.counts.trials.sum()) == (1, 0)


@every_mode
def test_a_negative_weight_counts_in_whatever_order_it_runs(mode):
    for costs in ([1, 2, 9], [9, 2, 1], [2, 1, 9]):
        score = bp.Structure("10*a + 5.3*b - 0.8*c >= 15", dict(zip("abc", costs, strict=True)))
        learner = bp.Learner(score, **mode)
        assert {learner(dict.fromkeys("abc", True)).verdict for _ in range(50)} == {False}


def test_ctrl_c_in_a_check_keeps_what_was_paid_for_and_learning_goes_on():
    def interrupt(item):
        if item.get("interrupted"):
            raise KeyboardInterrupt
        return item["e3"]

    learner = bp.Learner(HEPATITIS, lookups(HEPATITIS) | {"e3": interrupt}, on_error="continue")
    with pytest.raises(KeyboardInterrupt):
        learner(dict.fromkeys(RATES, True) | {"interrupted": True})
    assert learner.plan.counts.passes[0] == learner.n_items == 1
    assert learner.spent >= 3
    for item in draw(RATES, 1500):
        learner(item)
    assert learner.certified


def test_items_are_learned_from_as_they_arrived_not_as_they_finished():
    items, plans = draw({"a": 0.3, "b": 0.6}, 300), []
    for finish in (list, lambda pairs: sorted(pairs, key=lambda pair: pair[1]["b"])):
        learner = bp.Learner(PAIR, epsilon=0.05)
        for ticket, item in finish([(learner.walk(), item) for item in items]):
            answer(ticket, item)
        plans.append(learner.plan)
    assert essence(plans[0]) == essence(plans[1])
    assert plans[0].history == plans[1].history
    assert (plans[1].certified, plans[1].strategy.next({})) == (True, "a")


def test_an_item_that_never_finishes_holds_up_learning_only_so_long():
    learner = bp.Learner(PAIR, epsilon=0.2, patience=200)
    stuck, items = learner.walk(), draw({"a": 0.1, "b": 0.9}, 203)
    for item in items[:200]:
        learner(item)
    assert not learner.certified
    for item in items[200:]:
        learner(item)
    assert learner.certified
    assert answer(stuck, {"a": True, "b": True}).verdict is True
    assert learner.n_items == learner.plan.counts.n_items == 204


def test_items_abandoned_for_their_outcome_cannot_mislead_it():
    p = {"a": 0.3, "b": 0.7}
    learner = bp.Learner(PAIR, independent=True)
    for item in draw(p, 600):
        ticket = learner.walk()
        while ticket.next == "b" or (ticket.next == "a" and item["a"]):
            ticket.report(item[ticket.next])
        ticket.abandon()
    assert learner.plan.strategy.expected_cost(p) - 1.3 <= learner.plan.regret_bound + 1e-12


@every_mode
def test_threads_share_a_learner(mode):
    def slow(name):
        return lambda item: time.sleep(0 if item[name] else 1e-4) or item[name]

    learner = bp.Learner(HEPATITIS, {name: slow(name) for name in RATES}, epsilon=0.5, **mode)
    items = draw(RATES, 600)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(learner, items))
    assert [x.verdict for x in results] == [HEPATITIS.result(tuple(x.items())) for x in items]
    ran = Counter(name for result in results for name in result.outcomes)
    assert learner.plan.counts.trials.tolist() == [ran[name] for name in RATES]
    assert learner.spent == sum(result.cost for result in results)
    assert learner.certified == mode.get("certify", True)


def test_tasks_share_a_learner_and_a_cancelled_one_counts():
    async def slow(item):
        await asyncio.sleep(item.get("wait", 0))
        return item["b"]

    async def serve(items):
        late = asyncio.wait_for(learner.run_async({"a": True, "wait": 60}), 0.01)
        return await asyncio.gather(late, *map(learner.run_async, items), return_exceptions=True)

    learner = bp.Learner(PAIR, lookups(PAIR) | {"b": slow}, epsilon=0.2)
    items = draw({"a": 0.1, "b": 0.9}, 200)
    late, *results = asyncio.run(serve(items))
    assert isinstance(late, TimeoutError)
    assert [x.verdict for x in results] == [x["a"] and x["b"] for x in items]
    assert (learner.n_items, learner.certified) == (201, True)
    with pytest.raises(bp.BayesPAOError, match="run_async"):
        learner({"a": True, "b": True})


def test_a_ticket_refuses_bad_and_late_reports():
    learner = bp.Learner(PAIR)
    ticket = learner.walk()
    first = ticket.next
    with pytest.raises(bp.BayesPAOError, match="True or False"):
        ticket.report("pass")
    assert (ticket.next, learner.spent) == (first, 0)
    ticket.report(True)
    assert (learner.pending, learner.spent, learner.n_items) == ({0: ticket}, 1, 0)
    ticket.abandon()
    ticket.abandon()
    assert (learner.pending, learner.spent, learner.n_items, ticket.next) == ({}, 1, 1, None)
    with pytest.raises(bp.BayesPAOError, match="finished"):
        ticket.report(True)


@every_mode
def test_looking_at_the_plan_changes_nothing(mode):
    watched, alone = (bp.Learner(HEPATITIS, epsilon=0.5, **mode) for _ in range(2))
    for n, item in enumerate(draw(RATES, 300)):
        if n % 29 == 0:
            assert watched.plan.n_items == n
        assert watched(item) == alone(item)
    assert essence(watched.plan) == essence(alone.plan)


@every_mode
def test_a_learner_that_restarts_does_just_what_one_that_never_stopped_does(mode, tmp_path):
    items = draw({"a": 0.05, "b": 0.6}, 500) + draw({"a": 0.6, "b": 0.05}, 500, seed=1)
    steady, restarted = (bp.Learner(PAIR, lookups(PAIR), **mode) for _ in range(2))
    for n, item in enumerate(items):
        if n in (0, 7, 333, 530, 580, 900):
            bp.save(restarted, tmp_path / "learner.nc")
            restarted = bp.load(tmp_path / "learner.nc", checks=lookups(PAIR))
        assert restarted(item) == steady(item)
    assert essence(restarted.plan) == essence(steady.plan)
    assert restarted.withdrawals == steady.withdrawals
    assert restarted.plan.strategy.next({}) == "b"


@every_mode
def test_unfinished_tickets_go_on_after_a_restart(mode, tmp_path):
    rng, items = np.random.default_rng(1), draw(RATES, 40)
    before = bp.Learner(HEPATITIS, **mode)
    for item in items:
        ticket = before.walk()
        for step in rng.choice(3, rng.integers(5), p=[0.7, 0.15, 0.15]):
            if ticket.next is not None:
                steps = ticket.report, ticket.report_error, ticket.report_missing
                steps[step](*[[item[ticket.next]], [TimeoutError()], []][step])
    bp.save(before, tmp_path / "learner.nc")
    after = bp.load(tmp_path / "learner.nc")
    after = bp.Learner.from_record(after.to_record())
    assert list(after.pending) == list(before.pending) != []
    assert (after.n_items, after.spent) == (before.n_items, before.spent)
    for number, ticket in before.pending.items():
        resumed = after.pending[number]
        assert (resumed.next, resumed.result.outcomes) == (ticket.next, ticket.result.outcomes)
        assert resumed.result.errors.keys() == ticket.result.errors.keys()
        assert answer(resumed, items[number]).verdict == answer(ticket, items[number]).verdict
    assert (after.n_items, after.pending) == (40, {})
    if not mode:
        assert essence(after.plan) == essence(before.plan)


def test_a_call_that_was_running_at_the_save_counts_with_what_it_had():
    guarded = bp.Structure("a & b", {"a": 1, "b": 2}, requires={"b": "a"})
    records = []
    checks = {"a": bool, "b": lambda item: records.append(learner.to_record()) or True}
    learner = bp.Learner(guarded, checks)
    learner(True)
    restarted = bp.Learner.from_record(records[0])
    assert (restarted.n_items, restarted.spent, restarted.pending) == (1, 1, {})
    assert restarted.plan.counts.patterns.tolist() == [[1, -1]]
    with pytest.raises(bp.BayesPAOError, match="checks=checks"):
        restarted(True)
    assert restarted.n_items == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("checks", {"a": bool}),
        ("certify", "no"),
        ("on_error", "ignore"),
        ("false_alarm", 0),
        ("audit", -0.1),
        ("patience", 0),
        ("random_seed", "x"),
        ("delta", 1),
    ],
)
def test_bad_options_are_refused_by_name(option, value):
    with pytest.raises(bp.BayesPAOError, match=option):
        bp.Learner(PAIR, **{option: value})
