import itertools

import arviz as az
import numpy as np
import pytest
from scipy import special, stats

from bayespao.inference import gibbs
from bayespao.inference.classes import Classes
from bayespao.inference.draws import population_posterior
from bayespao.inference.sample import make_sample
from tests.inference.populations import (
    ARVIZ_WARNINGS,
    TWO_CLASSES,
    counts_of,
    fitted,
    independent,
    mixed,
)

pytestmark = ARVIZ_WARNINGS


def drawn(population):
    return population_posterior(population, random_seed=0)


def test_extreme_counts_have_their_beta_posteriors():
    p = drawn(fitted([[-1, 0, 1]] * 50))["posterior"]["p"].to_numpy().reshape(-1, 3)
    for draws, pair in zip(p.T, [(0.5, 0.5), (0.5, 50.5), (50.5, 0.5)], strict=True):
        assert stats.kstest(draws, stats.beta(*pair).cdf).pvalue > 0.01


def test_an_empty_log_has_the_prior_and_no_likelihood():
    idata = drawn(fitted(np.zeros((0, 2))))
    assert set(idata.children) == {"posterior", "log_prior"}
    assert np.isfinite(az.summary(idata, round_to="none")).all(axis=None)


def test_loo_leaves_out_one_item_at_a_time():
    rows = independent(np.random.default_rng(0), 40, [0.2, 0.5, 0.7])
    rows[::3, 1] = -1
    alike = np.where(rows == 1, (rows == 1).sum(axis=0), (rows == 0).sum(axis=0))
    exact = np.log((alike - 0.5) / (rows >= 0).sum(axis=0))[rows >= 0].sum()
    loo = az.loo(drawn(fitted(rows, independent=True)))
    assert (loo.n_data_points, loo.elpd) == (40, pytest.approx(exact, abs=0.2))


def test_compare_prefers_classes_where_there_are_classes():
    rows = mixed(np.random.default_rng(1), 150, *TWO_CLASSES)
    models = {"independent": drawn(fitted(rows, independent=True)), "classes": drawn(fitted(rows))}
    assert az.compare(models).index[0] == "classes"


def test_gibbs_draws_match_a_sum_over_all_memberships():
    patterns, totals = np.array([[1, 1], [0, 0], [1, -1], [0, 1]]), np.array([15, 5, 2, 1])
    sample = make_sample(counts_of(np.repeat(patterns, totals, axis=0)), priors={"e0": (2, 1)})
    total = both_pass = 0.0
    for first in itertools.product(*(range(t + 1) for t in totals)):
        members = np.array([first, totals - first])
        a, b = sample.a + members @ (patterns == 1), sample.b + members @ (patterns == 0)
        sizes = 1 + members.sum(axis=1)
        weight = special.comb(totals, first).prod() * special.beta(*sizes)
        weight *= special.beta(a, b).prod()
        total += weight
        both_pass += weight * sizes @ (a / (a + b)).prod(axis=1) / sizes.sum()
    start, rng = Classes(np.full(2, 0.5), np.full((2, 2), 0.5)), np.random.default_rng(0)
    (weights, rates), _ = gibbs.draw_classes(sample, start, 4, 5000, rng)
    draws = (weights * rates.prod(axis=-1)).sum(axis=-1)
    assert draws.mean() == pytest.approx(both_pass / total, abs=0.003)


def test_scaled_draws_of_a_large_log_have_the_spread_of_full_ones(monkeypatch):
    rates = np.random.default_rng(2).uniform(0.05, 0.35, (2, 10)) + np.array([[0], [0.6]])
    population = fitted(mixed(np.random.default_rng(2), 20_000, [0.7, 0.3], rates))
    monkeypatch.setattr(gibbs, "WORK", 2e8)
    full = drawn(population)["posterior"]
    monkeypatch.setattr(gibbs, "WORK", 5e7)
    scaled = drawn(population)["posterior"]
    assert (full.attrs["sampler"], scaled.attrs["sampler"]) == ("gibbs", "scaled")
    for name in "p", "class_rates", "class_weights":
        mean, sd = full[name].mean(("chain", "draw")), full[name].std(("chain", "draw"))
        assert (abs(scaled[name].mean(("chain", "draw")) - mean) < 0.3 * sd).all()
        assert (abs(np.log(scaled[name].std(("chain", "draw")) / sd)) < 0.3).all()


def test_a_large_log_keeps_a_bounded_likelihood_and_all_rows_in_the_posterior():
    idata = drawn(fitted(independent(np.random.default_rng(3), 250_000, [0.5, 0.1])))
    assert idata["log_likelihood"].sizes["item"] == 2000
    assert idata["posterior"]["p"][..., 0].std() == pytest.approx(0.001, rel=0.1)


def test_summary_gives_each_row_its_own_label():
    idata = drawn(fitted(mixed(np.random.default_rng(4), 500, *TWO_CLASSES)))
    summary = az.summary(idata, round_to="none")
    assert summary["r_hat"].max() < 1.01
    for k, e in itertools.product(range(2), range(4)):
        mean = idata["posterior"]["class_rates"][..., k, e].mean().item()
        assert summary["mean"][f"class_rates[{k}, e{e}]"] == pytest.approx(mean)
        assert mean == pytest.approx(TWO_CLASSES[1][k][e], abs=0.1)
