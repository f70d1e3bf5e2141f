import itertools

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from tests.brute_force import BruteForce
from tests.learning.streams import HEPATITIS, PAIR, RATES, draw, essence, lookups

OPTIMUM = BruteForce(HEPATITIS.to_record()).optimal_cost(RATES)


@pytest.mark.parametrize("independent", [False, True])
def test_it_stops_when_certified_and_takes_no_item_beyond(independent):
    taken = itertools.count()
    endless = (item for item, _ in zip(itertools.cycle(draw(RATES, 5000)), taken, strict=False))
    plan = bp.pao(HEPATITIS, endless, epsilon=0.2, independent=independent)
    assert plan.certified
    assert plan.n_items == next(taken)
    assert plan.strategy.expected_cost(RATES) - OPTIMUM <= plan.regret_bound <= 0.2


@pytest.mark.parametrize("batch_size", [1, 7])
@pytest.mark.parametrize(
    ("n", "budget", "why"),
    [
        (0, {}, "ran out"),
        (20, {}, "ran out"),
        (999, {"max_items": 20}, "max_items=20"),
        (999, {"max_items": 0}, "max_items=0"),
        (999, {"max_cost": 100}, "max_cost=100"),
    ],
)
def test_stopped_early_it_returns_its_best_plan_and_says_why(n, budget, why, batch_size):
    plan = bp.pao(HEPATITIS, draw(RATES, n), epsilon=0.01, batch_size=batch_size, **budget)
    assert not plan.certified
    assert why in plan.reason
    assert plan.strategy.expected_cost(RATES) - OPTIMUM <= plan.regret_bound + 1e-12
    if "max_cost" in budget:
        assert 100 - HEPATITIS.total_cost < plan.spent <= 100
    else:
        assert plan.n_items == budget.get("max_items", n)


@pytest.mark.parametrize("checks", [None, lookups(PAIR)], ids=["log", "checks"])
def test_a_frame_sorted_by_outcome_is_read_in_random_order(checks):
    frame = pd.DataFrame(draw({"a": 0.3, "b": 0.7}, 3000))
    misleading = frame.sort_values(["b", "a"], ascending=[True, False])
    plans = [bp.pao(PAIR, misleading, checks, random_seed=seed) for seed in (0, 0, 1, 2, 3)]
    assert {(plan.certified, plan.strategy.next({})) for plan in plans} == {(True, "a")}
    assert essence(plans[0]) == essence(plans[1]) != essence(plans[2])


def test_checks_get_rows_whose_cells_keep_their_types():
    frame = pd.DataFrame({"count": [1, 2, 3], "score": [0.5, 1.5, 2.5]})
    checks = {"a": lambda row: isinstance(row["count"], int), "b": lambda row: row.score > 1}
    assert bp.pao(PAIR, frame, checks).counts.passes.tolist() == [3, 2]


def test_rows_with_missing_cells_count_and_cost_only_what_they_hold():
    log = pd.DataFrame({"a": ["pass", "fail", None, "fail"], "b": [1, np.nan, 0, np.nan]})
    plan = bp.pao(PAIR, log)
    assert (plan.n_items, plan.spent, plan.counts.trials.tolist()) == (4, 5, [3, 2])


@pytest.mark.parametrize("independent", [False, True])
def test_items_that_time_out_for_their_outcome_cannot_mislead_it(independent):
    """Among the items that finish, `b` looks the better start. It is not."""

    def a(item):
        if not item["a"] and item["slow"]:
            raise TimeoutError
        return item["a"]

    items = draw({"a": 0.3, "b": 0.7, "slow": 0.99}, 1000)
    plan = bp.pao(
        PAIR, items, lookups(PAIR) | {"a": a}, on_error="continue", independent=independent
    )
    assert plan.strategy.expected_cost({"a": 0.3, "b": 0.7}) - 1.3 <= plan.regret_bound + 1e-12
    assert plan.counts.n_items == plan.n_items


@pytest.mark.parametrize("kind", [KeyboardInterrupt, OSError])
def test_an_exception_carries_the_plan_so_far(kind):
    def items():
        yield from draw(RATES, 12)
        raise kind

    with pytest.raises(kind) as caught:
        bp.pao(HEPATITIS, items(), epsilon=0.01)
    complete = bp.pao(HEPATITIS, draw(RATES, 12), epsilon=0.01)
    assert essence(caught.value.plan_so_far) == essence(complete)


def test_a_certificate_out_of_reach_is_refused_before_anything_is_spent():
    names = [f"x{i}" for i in range(40)]
    wide, ran = bp.Structure(" & ".join(names), dict.fromkeys(names, 1)), []
    with pytest.raises(bp.BayesPAOError, match="independent=True"):
        bp.pao(wide, range(10), dict.fromkeys(names, ran.append))
    assert not ran


def test_it_gives_up_on_an_endless_stream_that_can_never_certify():
    names = [f"x{i}" for i in range(20)]
    wide = bp.Structure(" & ".join(names), dict.fromkeys(names, 1))
    copies = [dict.fromkeys(names, item["x"]) for item in draw({"x": 0.5}, 5000)]
    plan = bp.pao(wide, iter(copies), independent=True, epsilon=0.01)
    assert (plan.certified, plan.n_items < 1000) == (False, True)
    assert "gave up" in plan.reason


@pytest.mark.parametrize("method", ["paper", "paper-oracle"])
@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_the_papers_methods_are_reached(method, form):
    plan = bp.pao(PAIR, form(draw({"a": 0.9, "b": 0.1}, 3000)), epsilon=1, method=method)
    assert (plan.method, plan.certified, plan.strategy.next({})) == (method, True, "b")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"items": "log.csv"}, "bp.fit"),
        ({"items": 100}, "items is 100"),
        ({"items": {"a": True, "b": True}}, "iterable of items"),
        ({"method": "fast"}, "method"),
        ({"max_items": -1}, "max_items"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"method": "paper", "batch_size": 8}, "batch_size"),
        ({"structure": "a & b"}, "bp.Structure"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, named):
    with pytest.raises(bp.BayesPAOError, match=named):
        bp.pao(**{"structure": PAIR, "items": []} | arguments)
