import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import bayespao as bp
from tests.shared_data import reference

METHODS = ["bayes", "mle", "reml", "james-stein"]
Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 42])
SIGMA = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def published(name):
    return pd.read_csv(reference(f"data/empirical-bayes/{name}.csv"))


def test_reml_gives_the_published_fit_of_the_bcg_trials():
    trials = published("bcg")
    fit = bp.shrink(trials.yi, trials.vi**0.5, method="reml")
    assert (fit.prior_sd**2, fit.prior_mean) == pytest.approx((0.3132, -0.7145), abs=6e-5)
    assert np.exp(fit.mean) == pytest.approx(trials.blup_rr_published, abs=1e-4)


def test_both_likelihoods_give_the_published_fits_of_teacher_expectancy():
    studies = published("raudenbush1985")
    reml, mle = (bp.shrink(studies.yi, studies.vi**0.5, method=x) for x in ("reml", "mle"))
    assert (reml.prior_sd**2, reml.prior_mean) == pytest.approx((0.0188, 0.0837), abs=6e-5)
    assert (mle.prior_sd**2, mle.prior_mean) == pytest.approx((0.0126, 0.0777), abs=6e-5)
    assert reml.mean == pytest.approx(studies.blup_published, abs=1e-4)


def test_james_stein_gives_the_published_batting_averages():
    players = published("efron_morris_1975")
    y = players.r / 45
    fit = bp.shrink(y, math.sqrt(y.mean() * (1 - y.mean()) / 45), method="james-stein")
    assert 1 - fit.factor == pytest.approx(0.212, abs=1e-3)
    assert fit.mean == pytest.approx(published("efron_morris_js").js_published, abs=1e-3)


def test_mle_with_unequal_noise_maximises_the_marginal_likelihood():
    def misfit(x):
        return -stats.norm.logpdf(Y, x[0], np.hypot(SIGMA / 2, x[1])).sum()

    best = optimize.minimize(misfit, [5, 5]).x
    fit = bp.shrink(Y, SIGMA / 2, method="mle")
    assert (fit.prior_mean, fit.prior_sd) == pytest.approx(np.abs(best), rel=1e-4)
    assert fit.sd == pytest.approx(SIGMA / 2 * np.sqrt(1 - fit.factor))


def test_bayes_agrees_with_numerical_integration():
    def moments(spread):
        weight = 1 / (SIGMA**2 + spread**2)
        centre, factor = weight @ Y / weight.sum(), SIGMA**2 * weight
        density = np.sqrt(weight.prod() / weight.sum()) * np.exp(-weight @ (Y - centre) ** 2 / 2)
        mean = Y + factor * (centre - Y)
        square = mean**2 + factor * spread**2 + factor**2 / weight.sum()
        return 1e12 * density / (16.5**2 + spread**2) * np.array([np.ones(8), mean, square])

    total, mean, square = integrate.quad_vec(moments, 0, np.inf)[0]
    fit = bp.shrink(Y, SIGMA)
    assert fit.mean == pytest.approx(mean / total, rel=1e-3)
    assert fit.sd**2 == pytest.approx(square / total - (mean / total) ** 2, rel=1e-3)


@pytest.mark.parametrize("siblings", [2, 5, 50])
@pytest.mark.parametrize("spread", [0.5, 2.0])
def test_default_intervals_cover(siblings, spread):
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        truth = rng.normal(10, spread, siblings)
        low, high = bp.shrink(rng.normal(truth), 1.0).interval(0.9)
        held.append(np.mean((low <= truth) & (truth <= high)))
    assert 0.85 <= np.mean(held) <= 0.97


@pytest.mark.parametrize("y", [[5.0], [5.0, 5.0, 5.0], [4.0, math.inf, 6.0], [4.0, 1e12, 6.0]])
def test_awkward_families_get_finite_intervals_that_do_not_collapse(y):
    fit, usual = bp.shrink(y, 1.0), np.array(y) < 100
    assert fit.mean[usual] == pytest.approx(5, abs=0.8)
    assert ((fit.sd[usual] > 0.5) & (fit.sd[usual] < 1.01)).all()
    assert fit.mean[~usual].tolist() == np.array(y)[~usual].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_exact_readings_stay_where_they_are(method):
    fit = bp.shrink([1.0, 2.0, 4.0, 3.0, 9.0], [0, 1, 0, 1, 1], method=method)
    assert (fit.mean[[0, 2]].tolist(), fit.sd[[0, 2]].tolist()) == ([1, 4], [0, 0])
    assert bp.shrink([1.0, 2.0], 0, method=method).mean.tolist() == [1, 2]


@given(
    st.lists(st.tuples(st.integers(-50, 50), st.floats(0.5, 20)), min_size=1, max_size=12),
    st.sampled_from(METHODS),
    st.sampled_from([1e-6, 1e6]),
)
def test_estimates_stay_among_the_readings_and_follow_the_unit(readings, method, unit):
    y, sigma = np.array(readings).T
    fit, scaled = (
        bp.shrink(y, sigma, method=method),
        bp.shrink(unit * y, unit * sigma, method=method),
    )
    assert ((y.min() - 1e-9 <= fit.mean) & (fit.mean <= y.max() + 1e-9)).all()
    assert scaled.mean / unit == pytest.approx(fit.mean, abs=1e-4)


@pytest.mark.parametrize(
    ("y", "sigma", "message"),
    [
        ([], 1, "one or more"),
        ([[1, 2]], 1, "flat sequence"),
        ([1, math.nan], 1, r"y\[1\] is nan"),
        ([1, 2], [1, 2, 3], "2 of them"),
        ([1, 2], -1, "sigma is -1"),
        ([1, 2], None, "sigma is nan"),
        (["a"], 1, "must hold numbers"),
    ],
)
def test_bad_input_is_named(y, sigma, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.shrink(y, sigma)
