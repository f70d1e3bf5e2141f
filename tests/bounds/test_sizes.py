import math

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom

import bayespao as bp
from bayespao.bounds.sizes import achievable_epsilon
from bayespao.structure.reach import remaining_costs
from tests.brute_force import BruteForce
from tests.decision_structures import Fatigue, Opaque, Satisfiability

HEPATITIS = bp.examples.hepatitis()
COSTS = {"a": 1, "b": 2, "c": 3, "d": 4}
ONE_PARENT = [
    {"b": "a", "c": "~a", "d": "c"},
    {"b": "a", "c": "~b", "d": "c"},
    {"b": "a", "c": "a & ~b", "d": "a & b"},
]


@pytest.mark.parametrize("view", [HEPATITIS, Opaque(HEPATITIS)])
def test_hepatitis(view):
    assert bp.sample_size(view, epsilon=0.1, delta=0.05, method="paper") == 3_946_061
    assert bp.sample_size(view, epsilon=1, delta=0.05, method="kl") == 2828
    counts = bp.trial_counts(view, epsilon=1, delta=0.05)
    assert list(counts.values()) == [39461, 39461, 36673, 36673, 29042, 29042]


def test_other_structures():
    assert bp.sample_size(bp.examples.eight_tests(), epsilon=0.1, method="paper") == 29_533_804
    assert bp.sample_size(Fatigue(), epsilon=2, method="paper") == math.ceil(
        2 * (3 * 28 / 2) ** 2 * math.log(120)
    )


def test_kl_is_never_above_equation_1():
    single = bp.Structure("a", costs={"a": 1})
    sizes = [bp.sample_size(single, epsilon=0.1, method=method) for method in ("kl", "paper")]
    assert sizes == [math.ceil(200 * math.log(40))] * 2


@pytest.mark.parametrize("method", ["paper", "kl"])
def test_achievable_epsilon_inverts_sample_size(method):
    size = bp.sample_size(HEPATITIS, epsilon=0.5, method=method)
    enough, short = (achievable_epsilon(HEPATITIS, n_items=size - k, method=method) for k in (0, 1))
    assert enough <= 0.5 < short


def test_what_cannot_change_the_cost_needs_no_trials():
    free = bp.Structure("a & b", costs={"a": 5, "b": 0}, requires={"b": "a"})
    unreached = bp.Structure("a | b", costs={"a": 5, "b": 1}, requires={"b": "a"})
    for structure in (free, unreached):
        assert bp.trial_counts(structure, epsilon=1) == {"a": pytest.approx(1000, 0.3), "b": 0}
    assert bp.sample_size(bp.Structure("a", costs={"a": 0}), epsilon=1, method="kl") == 0


@pytest.mark.parametrize("needs", ["a | b", "a & b", "a ^ b"])
def test_kl_is_refused_where_it_is_not_proved(needs):
    structure = bp.Structure("c | d", COSTS, requires={"c": needs})
    for view in (structure, Opaque(structure)):
        with pytest.raises(bp.BayesPAOError, match=r"one outcome of one parent.*'c'"):
            bp.sample_size(view, epsilon=1, method="kl")
        assert bp.sample_size(view, epsilon=1, method="paper") > 0


@pytest.mark.parametrize(
    "structure",
    [bp.Structure("c", COSTS, requires={"c": "a | b"}), Satisfiability(2, lambda x, y: x)],
)
def test_figure_4_is_refused_beyond_trees(structure):
    with pytest.raises(bp.BayesPAOError, match=r"not tree-like.*Theorem 2.*paper-oracle"):
        bp.trial_counts(structure, epsilon=1)


@pytest.mark.parametrize("requires", [{}, *ONE_PARENT])
@pytest.mark.parametrize("rates", [(0.5, 0.5, 0.5, 0.5), (0.9, 0.2, 0.05, 0.6)])
def test_the_kl_bound_fails_less_often_than_delta(requires, rates):
    """Count failures of the divergence itself, which is far tighter than the regret."""
    spec = {"rule": "b & d | c", "costs": COSTS, "requires": requires}
    structure, brute, runs, delta = bp.Structure(**spec), BruteForce(spec), 2000, 0.3
    most = max(remaining_costs(structure).values())
    size = bp.sample_size(structure, epsilon=most / 2, delta=delta, method="kl")
    truth = brute.chances(dict(zip(COSTS, rates, strict=True)))
    drawn = np.random.default_rng(0).multinomial(size, truth, runs)
    may_run = np.column_stack([brute.may_run[name] for name in COSTS])
    trials = drawn @ may_run
    estimates = np.where(trials, drawn @ (may_run & brute.worlds) / np.maximum(trials, 1), 0.5)
    fitted = np.where(brute.worlds, estimates[:, None], 1 - estimates[:, None]).prod(axis=2)
    # The step that needs one parent: the estimates give the observed share of items allowed.
    assert fitted @ may_run == pytest.approx(trials / size)

    _, row = np.unique(np.where(may_run, brute.worlds, -1), axis=0, return_inverse=True)
    by_row = np.eye(row.max() + 1)[row]
    divergence = rel_entr(fitted @ by_row, truth @ by_row).sum(axis=1)
    assert np.mean(2 * most * np.sqrt(divergence / 2) > most / 2) <= delta


@pytest.mark.parametrize("trials", [1, 2, 5, 40, 400])
def test_the_moments_of_a_binomial_divergence(trials):
    passes = np.arange(trials + 1)
    for p in (0.001, 0.1, 0.5):
        divergence = rel_entr(passes, trials * p) + rel_entr(trials - passes, trials * (1 - p))
        for t in (0.1, 0.5, 0.9):
            moment = np.exp(binom.logpmf(passes, trials, p) + t * divergence).sum()
            assert moment <= 1 / (1 - t)


@pytest.mark.parametrize("margin", [0.02, 0.1, 0.5])
def test_equation_1_holds_for_an_experiment_that_is_often_barred(margin):
    size = math.ceil(math.log(2 / 0.05) / (2 * margin**2))
    trials = np.arange(1, size + 1)
    for reach in np.linspace(margin, 1, 12):
        for p in (0.02, 0.3, 0.5):
            error = margin / reach
            high = binom.sf(np.ceil(trials * (p + error)) - 1, trials, p)
            low = binom.cdf(np.floor(trials * (p - error)), trials, p)
            failure = binom.pmf(0, size, reach) + binom.pmf(trials, size, reach) @ (high + low)
            assert failure <= 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "epsilon is 0"),
        ({"epsilon": 1e-200}, "larger epsilon"),
        ({"delta": 1}, "delta is 1"),
        ({"method": "adaptive"}, "choose from 'paper', 'kl'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.sample_size(HEPATITIS, **{"epsilon": 1, "method": "paper"} | options)
