"""Which optimiser is taken, what it refuses, and general decision structures."""

import itertools
import signal
import time

import numpy as np
import pytest

import bayespao as bp
from bayespao.strategy.optimize import METHODS
from bayespao.strategy.orders import cheapest_first
from tests.brute_force import random_rates, random_spec
from tests.decision_structures import Fatigue, Opaque, Satisfiability
from tests.strategy import instances


@pytest.mark.parametrize(
    ("method", "make"),
    [
        ("flat", lambda rng: instances.flat(rng, 10_000)),
        ("forest", lambda rng: instances.forest(rng, 2000, operator="&")),
        ("forest", lambda rng: instances.forest(rng, 2000, operator="|")),
        ("or-tree", lambda rng: instances.or_tree(rng, 2000, nested=False)),
        ("or-tree", lambda rng: instances.or_tree(rng, 2000, nested=True)),
        ("k-of-n", lambda rng: instances.k_of_n(rng, 1000, k=100)),
        ("depth-first", lambda rng: instances.two_levels(rng, 2000)),
        ("siblings", lambda rng: instances.deep_tree(rng, 30, 8)),
        ("lattice", lambda rng: random_spec(rng, 16)),
        ("residuals", lambda rng: instances.dag(rng, 24)),
    ],
)
def test_each_class_is_recognised_and_solved_at_size(method, make):
    rng = np.random.default_rng(0)
    structure = bp.Structure(**make(rng))
    p = random_rates(rng, structure.experiments)
    strategy = bp.optimize(structure, p)
    assert (strategy.method, strategy.is_optimal) == (method, True)
    assert strategy.expected_cost(p) == pytest.approx(strategy.lower_bound)
    assert strategy.lower_bound <= cheapest_first(structure).expected_cost(p)
    rows = (rng.random((300, len(p))) < [*p.values()]).view(np.int8)
    verdicts, costs = strategy.trace(rows)
    assert (verdicts == structure.resolve(rows)[0]).all()
    assert costs.mean() == pytest.approx(strategy.lower_bound, abs=5 * costs.std() / 300**0.5)
    assert strategy.run(dict(zip(p, rows[0], strict=True))).cost == pytest.approx(costs[0])


def test_a_method_either_refuses_a_structure_or_solves_it():
    """Preconditions are mixed into rules of each class, to catch a structure wrongly recognised."""
    rng, solved = np.random.default_rng(1), set()
    for make in [instances.flat, instances.forest, instances.or_tree, instances.and_or_tree] * 100:
        spec = make(rng, 5, True)
        later, earlier = sorted(rng.choice(5, 2, replace=False), reverse=True)
        spec["requires"][f"x{later}"] = "~" * rng.integers(2) + f"x{earlier}"
        structure, p = bp.Structure(**spec), random_rates(rng, list(spec["costs"]))
        optimum = pytest.approx(bp.optimize(structure, p, method="lattice").lower_bound)
        for method in ("flat", "forest", "or-tree", "k-of-n", "siblings"):
            try:
                strategy = bp.optimize(structure, p, method=method)
            except bp.BayesPAOError as error:
                assert str(error).startswith(f"method={method!r} needs")  # noqa: PT017
            else:
                assert (strategy.expected_cost(p), strategy.lower_bound) == (optimum,) * 2, spec
                solved.add(method)
    assert solved >= {"forest", "or-tree"}


@pytest.mark.parametrize("rule", ["a | ~a", "a & b & (~a | ~b)"])
@pytest.mark.parametrize("method", [None, "lattice", "residuals", "look-ahead", "histories"])
def test_a_verdict_known_from_the_start_runs_nothing(rule, method):
    p = {"a": 0.5, "b": 0.5}
    strategy = bp.optimize(bp.Structure(rule, {"a": 1, "b": 1}), p, method=method)
    assert (strategy.next({}), strategy.expected_cost(p), strategy.is_optimal) == (None, 0, True)
    assert strategy.run({}).verdict is (rule == "a | ~a")


def test_bad_arguments_are_explained():
    hepatitis = bp.examples.hepatitis()
    p = dict.fromkeys(hepatitis.experiments, 0.5)
    for arguments, message in [
        ({"method": "best"}, ", ".join(map(repr, METHODS))),
        ({"method": "flat"}, "needs experiments without preconditions"),
        ({"effort": 0}, "effort is 0"),
        ({"structure": "e1 & e2"}, "give a Structure"),
        ({"structure": Opaque(hepatitis), "method": "lattice"}, "needs a Structure"),
    ]:
        with pytest.raises(bp.BayesPAOError, match=message):
            bp.optimize(**{"structure": hepatitis, "p": p} | arguments)


@pytest.mark.parametrize(
    ("method", "make"),
    [
        ("lattice", lambda rng: instances.flat(rng, 17)),
        ("k-of-n", lambda rng: instances.k_of_n(rng, 4000, k=2000)),
        ("siblings", lambda rng: instances.deep_tree(rng, 300, 100)),
        ("residuals", lambda rng: instances.k_of_n(rng, 40, k=20)),
    ],
)
def test_a_method_past_its_limit_refuses(method, make):
    structure = bp.Structure(**make(np.random.default_rng(2)))
    with pytest.raises(bp.TooLargeError):
        bp.optimize(structure, dict.fromkeys(structure.costs, 0.5), method=method, effort=0.01)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize(
    ("method", "make", "n"),
    [
        ("residuals", lambda rng, n: instances.k_of_n(rng, n, k=n // 2), 40),
        ("look-ahead", lambda rng, n: instances.k_of_n(rng, n, k=n // 2), 200),
        ("siblings", lambda rng, n: instances.deep_tree(rng, n, n // 4), 44),
    ],
)
def test_an_interrupt_stops_a_long_solve(method, make, n):
    rng = np.random.default_rng(3)
    small, large = (bp.Structure(**make(rng, size)) for size in (12, n))
    bp.optimize(small, random_rates(rng, small.costs), method=method)  # compile first
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            bp.optimize(large, random_rates(rng, large.costs), method=method, effort=200)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - started < 2


def test_costs_that_depend_on_order_and_outcome():
    """Only failures go on, so every strategy is a permutation."""
    structure, p = Fatigue(), {"a": 0.1, "b": 0.5, "c": 0.9}

    def cost_of(order):
        total, reach, history = 0, 1, ()
        for name in order:
            total += reach * p[name] * structure.cost((*history, (name, True)))
            reach, history = reach * (1 - p[name]), (*history, (name, False))
        return total + reach * structure.cost(history)

    strategy = bp.optimize(structure, p)
    assert (strategy.method, strategy.is_optimal) == ("histories", True)
    assert strategy.expected_cost(p) == pytest.approx(min(map(cost_of, itertools.permutations(p))))


def test_what_may_run_can_depend_on_order():
    structure = Satisfiability(2, lambda x, y: x or y)
    strategy = bp.optimize(structure, dict.fromkeys(structure.experiments, 1))
    assert [*strategy.run(dict.fromkeys(structure.experiments, True)).outcomes] == ["~x0", "~x1"]


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("allowed", lambda history: [], "No strategy always reaches a verdict"),
        ("allowed", lambda history: ["z"], "'z' is not an experiment"),
        ("result", lambda history: "yes", "True, False or None"),
        ("cost", lambda history: 5 - len(history), "at least 5"),
    ],
)
def test_a_decision_structure_that_breaks_the_protocol_is_refused(method, answer, message):
    structure = Fatigue()
    setattr(structure, method, answer)
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.optimize(structure, dict.fromkeys("abc", 0.5))
