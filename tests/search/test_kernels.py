"""The search's compiled parts, each against something independent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from bayespao.inference.heuristic_spread import Groups, log_likelihood
from bayespao.search.backup import lesser
from bayespao.search.estimates import Estimator
from bayespao.search.frontier import Frontier
from bayespao.search.heap import ENTRY, pop, push
from bayespao.search.loop import Limits, begin, run
from bayespao.search.pooled import note_all, score_all
from bayespao.search.problem import Problem


@given(st.lists(st.none() | st.integers(0, 5), max_size=60))
def test_the_heap_gives_the_least_key_and_then_the_latest_row(moves):
    heap, held = np.empty(60, ENTRY), []
    for row, key in enumerate(moves):
        if key is not None:
            push(heap, len(held), float(key), row)
            held = sorted([*held, (key, -row)])
        elif held:
            assert pop(heap, len(held)) == -held.pop(0)[1]


@pytest.mark.parametrize("lead", [-9.0, -0.5, 0.0, 2.0])
def test_the_lesser_of_two_normals_has_the_moments_that_integration_gives(lead):
    one, other = stats.norm(1, 0.5), stats.norm(1 + lead, 1.5)

    def moments(x):
        first = one.pdf(x) * other.sf(x)
        either = first + other.pdf(x) * one.sf(x)
        return np.array([x * either, x * x * either, first])

    mean, square, share = integrate.quad_vec(moments, -20, 10)[0]
    expected = mean, square - mean**2, share
    assert lesser(1.0, 0.25, 1 + lead, 2.25) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-40, 1.0, 1e40])
@pytest.mark.parametrize("restricted", [False, True])
def test_the_likelihood_of_a_spread_is_that_of_the_weighted_residuals(unit, restricted):
    rng = np.random.default_rng(0)
    value, noise2, starts = rng.normal(9, 2, 200), rng.uniform(0, 3, 200), np.array([0, 1, 70])

    def direct(spread2):
        total = 0.0
        for y, variance in zip(*(np.split(x, starts[1:]) for x in (value, noise2)), strict=True):
            weight = 1 / (variance + spread2)
            total += stats.norm.logpdf(y, np.average(y, weights=weight), weight**-0.5).sum()
            total -= restricted * np.log(weight.sum()) / 2
        return total

    spread2 = np.array([0.01, 1, 50])
    groups = Groups(unit * value, unit**2 * noise2, starts)
    found = log_likelihood(groups, unit**2 * spread2, restricted)
    assert np.diff(found) == pytest.approx(np.diff([*map(direct, spread2)]))


def test_scoring_between_refits_equals_the_closed_form(monkeypatch):
    monkeypatch.setattr("bayespao.search.frontier.DIVE", 0)
    rng, frontier = np.random.default_rng(0), Frontier((), z=2.0)
    estimator = Estimator(frontier, "pooled", lambda _: rng.uniform(1, 2), None)
    problem = Problem(
        lambda state: [((*state, i), 100.0) for i in range(6)],
        lambda _: rng.normal(50, 2),
        lambda _: False,
    )
    begin(problem, frontier, estimator)
    run(problem, frontier, estimator, Limits(6, np.inf, None))
    frontier.halt()
    rows, levels = frontier.rows.copy(), np.zeros_like(frontier.levels)
    assert frontier.fitted <= len(rows) - 6
    note_all(rows, levels, frontier.fits[0])
    score_all(rows, levels, frontier.fits[0])
    for column in ("mean", "sd"):
        assert frontier.rows[column][-6:] == pytest.approx(rows[column][-6:])
    assert (rows["mean"] != rows["estimate"])[-6:].all()
