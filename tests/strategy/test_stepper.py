"""The stepper, driven in each of its three ways."""

import asyncio
import itertools
from collections import Counter

import numpy as np
import pytest

import bayespao as bp
from bayespao.strategy.orders import in_order, written_order
from bayespao.strategy.stepper import Walk
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.decision_structures import Fatigue


def synchronously(strategy, item, checks, **options):
    return strategy.run(item, checks, **options)


def asynchronously(strategy, item, checks, **options):
    async def later(check, item):
        await asyncio.sleep(0)
        return check(item)

    slow = {name: lambda item, check=check: later(check, item) for name, check in checks.items()}
    return asyncio.run(strategy.run_async(item, slow, **options))


def by_reporting(strategy, item, checks, on_error="raise"):
    walk = strategy.walk()
    while walk.next is not None:
        try:
            outcome = checks[walk.next](item)
        except TimeoutError as error:
            walk.report_error(error)
            if on_error == "raise":
                raise
        else:
            walk.report(outcome)
    return walk.result


@pytest.fixture(params=[synchronously, asynchronously, by_reporting])
def drive(request):
    return request.param


def giving(calls=None, **outcomes):
    """Return checks that give these outcomes, or raise them, and count their calls."""

    def check(name):
        if calls is not None:
            calls[name] += 1
        if isinstance(outcomes[name], BaseException):
            raise outcomes[name]
        return outcomes[name]

    return {name: lambda item, name=name: check(name) for name in outcomes}


def a_then_b(rule="a & b"):
    return bp.optimize(bp.Structure(rule, {"a": 1, "b": 10}), {"a": 0.5, "b": 0.5})


def test_an_exception_propagates_unchanged(drive):
    error = TimeoutError("slow")
    with pytest.raises(TimeoutError) as caught:
        drive(a_then_b(), None, giving(a=True, b=error))
    assert caught.value is error
    if drive is not by_reporting:
        assert error.__notes__ == [
            "In experiment 'b'. Paid 11 for: a passed, b raised TimeoutError."
        ]


@pytest.mark.parametrize(
    ("rule", "b", "verdict"),
    [("a & b", True, None), ("a & b", False, False), ("a | b", True, True), ("a | b", False, None)],
)
def test_going_on_charges_for_an_error_and_never_counts_it_as_an_outcome(drive, rule, b, verdict):
    error = TimeoutError()
    result = drive(a_then_b(rule), None, giving(a=error, b=b), on_error="continue")
    assert (result.verdict, result.cost) == (verdict, 11)
    assert (result.outcomes, result.errors) == ({"b": b}, {"a": error})


@pytest.mark.parametrize("outcome", [None, "pass", "", 0.9, 1, 0, [True], np.float64(1)])
def test_only_a_boolean_is_an_outcome(drive, outcome):
    with pytest.raises(bp.BayesPAOError, match=r"Experiment 'a' gave .*True or False"):
        drive(a_then_b(), None, giving(a=outcome, b=True), on_error="continue")


def test_a_negative_weight_counts_in_any_order(drive):
    structure = bp.Structure("10*a + 5.3*b - 0.8*c >= 15", dict.fromkeys("abc", 1))
    for order in itertools.permutations("abc"):
        checks = giving(a=True, b=np.True_, c=True)
        assert drive(in_order(structure, order), None, checks).verdict is False


def test_random_items_with_errors_get_their_verdict_and_run_nothing_twice(drive):
    rng = np.random.default_rng(0)
    for _ in range(25):
        spec = random_spec(rng, 6)
        structure, truth = bp.Structure(**spec), BruteForce(spec)
        best = bp.optimize(structure, random_rates(rng, truth.names))
        for strategy, broken in itertools.product((best, written_order(structure)), (0, 0.3, 0.3)):
            item = {x: bool(rng.integers(2)) for x in truth.names}
            lost = {x: TimeoutError() for x in truth.names if rng.random() < broken}
            calls, seen = Counter(), {}
            result = drive(strategy, None, giving(calls, **item | lost), on_error="continue")
            assert set(calls.values()) <= {1}
            assert result.cost == pytest.approx(truth.cost(calls))
            for name in calls:
                assert truth.verdict(seen) is None
                assert name in truth.allowed(seen)
                seen |= {} if name in lost else {name: item[name]}
            assert result.outcomes == seen
            while rest := [x for x in truth.allowed(seen) if x not in lost]:
                seen |= {x: item[x] for x in rest}
            assert result.verdict == truth.verdict(seen)


def test_an_interrupt_stops_even_a_walk_that_goes_on_after_errors():
    with pytest.raises(KeyboardInterrupt):
        a_then_b().run(None, giving(a=KeyboardInterrupt(), b=True), on_error="continue")


def test_without_checks_an_outcome_is_looked_up():
    assert a_then_b().run({"a": 1, "b": np.False_}).outcomes == {"a": True, "b": False}
    with pytest.raises(KeyError, match=r"read as item\['b'\]"):
        a_then_b().run({"a": True})
    with pytest.raises(bp.BayesPAOError, match="'a' gave nan"):
        a_then_b().run({"a": np.nan})


def test_misuse_is_explained():
    async def check(item):
        return True

    strategy, finished = a_then_b(), a_then_b().walk()
    finished.report(False)
    for misuse, message in [
        (lambda: strategy.run(None, {"a": check}), "await run_async"),
        (lambda: strategy.run(None, giving(a=True), on_error="continue"), "no function for 'b'"),
        (lambda: strategy.run(None, [check]), "map each name"),
        (lambda: strategy.run(None, giving(a=False), on_error="skip"), "on_error is 'skip'"),
        (lambda: bool(finished.result), r"test its \.verdict"),
        (lambda: finished.report(True), "No experiment is waiting"),
    ]:
        with pytest.raises(bp.BayesPAOError, match=message):
            misuse()


def test_a_missing_experiment_costs_nothing():
    walk = a_then_b().walk()
    walk.report_missing()
    walk.report(False)
    assert (walk.next, walk.result.verdict, walk.cost, [*walk.row()]) == (None, False, 10, [-1, 0])


def test_a_follow_up_runs_past_the_verdict_and_is_paid_for():
    walk = Walk(a_then_b(), lambda progress: 1 if progress.outcomes[1] is None else None)
    result = walk.run({"a": False, "b": True})
    assert (result.verdict, result.cost, result.outcomes) == (False, 11, {"a": False, "b": True})


def test_costs_that_depend_on_order_and_outcome_are_charged(drive):
    strategy = bp.optimize(Fatigue(), dict.fromkeys("abc", 0.3))
    for row in itertools.product([False, True], repeat=3):
        result = drive(strategy, None, giving(**dict(zip("abc", row, strict=True))))
        assert (result.verdict, result.cost) == (any(row), Fatigue().cost(result.outcomes.items()))
