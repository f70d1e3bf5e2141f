import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import special, stats

import bayespao as bp
from bayespao.inference.draws import population_posterior
from bayespao.inference.rate_models import population_model
from bayespao.inference.sampling import with_common_labels
from tests.inference.populations import (
    ARVIZ_WARNINGS,
    TWO_CLASSES,
    conjunction,
    fitted,
    frame,
    independent,
    mixed,
    names,
    short_circuit,
)

pytestmark = ARVIZ_WARNINGS
QUICK = {"chains": 2, "cores": 1, "tune": 400, "draws": 700, "random_seed": 0, "progressbar": False}
QUICK |= {"compute_convergence_checks": False}
ROWS = mixed(np.random.default_rng(0), 200, *TWO_CLASSES)
ROWS[100:] = short_circuit(np.random.default_rng(1), ROWS[100:])


def evaluate(model, variable, **values):
    """Return a variable, or the log-likelihood of all rows, at these values of the free ones."""
    if variable is None:
        variable = pm.logp(model["outcome"], model.rvs_to_values[model["outcome"]]).sum()
        variable += sum(model.potentials)
    given = {model[name]: np.asarray(value, float) for name, value in values.items()}
    return variable.eval(given, mode="FAST_COMPILE", on_unused_input="ignore")


def by_hand(rows, weights, rates):
    cells = np.where(rows[:, None] == 1, rates, np.where(rows[:, None] == 0, 1 - rates, 1))
    return np.log(cells.prod(axis=2) @ weights).sum()


@pytest.fixture(scope="module", params=["independent", "classes"])
def both(request):
    """A model, its draws without PyMC, and its draws by NUTS."""
    population = fitted(ROWS, independent=request.param == "independent", priors={"e0": (3, 2)})
    model = population_model(population)
    nuts = bp.sample_posterior(model, **QUICK)
    return model, population_posterior(population, random_seed=0), nuts


def test_our_draws_agree_with_nuts_on_the_same_model(both):
    model, ours, nuts = both
    assert type(model) is pm.Model
    assert model.named_vars_to_dims["p"] == ("experiment",)
    first, second = (az.summary(x, var_names="p", round_to="none") for x in (ours, nuts))
    assert (abs(first["mean"] - second["mean"]) < 4 * second["mcse_mean"] + 0.002).all()
    assert np.allclose(first["sd"], second["sd"], rtol=0.1)
    assert az.loo(ours).elpd == pytest.approx(az.loo(nuts).elpd, abs=1)


def test_our_groups_hold_what_pymc_computes(both):
    model, ours, nuts = both
    for group in "observed_data", "constant_data":
        xr.testing.assert_equal(ours[group].to_dataset(), nuts[group].to_dataset())
    assert nuts["log_likelihood"]["outcome"].dims == ("chain", "draw", "item")
    few, options = ours.isel(draw=slice(5), missing_dims="ignore"), {"extend_inferencedata": False}
    options |= {"model": model, "progressbar": False}
    terms = pm.compute_log_likelihood(few, **options)["outcome"].to_numpy()
    assert np.allclose(terms, few["log_likelihood"]["outcome"])
    prior = pm.stats.compute_log_prior(few, **options)
    xr.testing.assert_allclose(prior, few["log_prior"].to_dataset())


def test_predictive_draws_keep_the_models_dependence_and_arviz_plots_them(both):
    model, ours, _ = both
    idata = ours.isel(draw=slice(60), missing_dims="ignore")
    pm.sample_posterior_predictive(
        idata, model=model, extend_inferencedata=True, random_seed=0, progressbar=False
    )
    item = idata["constant_data"]["trial_item"].to_numpy()
    complete = np.bincount(item)[item] == 4
    new = idata["posterior_predictive"]["outcome"].to_numpy()[..., complete].reshape(-1, 4)
    fit = fitted(ROWS, independent="class_rates" not in model).mixture
    assert new.all(axis=1).mean() == pytest.approx(fit.weights @ fit.rates.prod(axis=1), abs=0.02)
    for plot in az.plot_ppc_pava, az.plot_forest, az.plot_trace_dist:
        assert plot(idata).viz["figure"].item().axes
    plt.close("all")


def test_rows_past_those_kept_by_item_still_count():
    rows, (weights, rates) = np.tile(ROWS, (25, 1)), map(np.array, TWO_CLASSES)
    model = bp.rates_model(conjunction(4), frame(rows), classes=2, known={"e3": 0.25})
    rates[:, 3] = 0.25
    ours = evaluate(model, None, class_weights=weights, class_rates_free=rates[:, :3])
    assert ours == pytest.approx(by_hand(rows, weights, rates))


def test_old_rows_are_discounted():
    model = bp.rates_model(conjunction(1), frame(np.array([[0], [0], [1]])), half_life=1)
    assert evaluate(model, None, p=[0.9]) == pytest.approx(0.75 * np.log(0.1) + np.log(0.9))


def test_a_model_without_a_log_is_its_prior():
    model = bp.rates_model(conjunction(2), priors={"e0": (8, 2)}, known={"e1": 0.3})
    p = pm.sample_prior_predictive(500, model=model, random_seed=0)["prior"]["p"].to_numpy()[0]
    assert stats.kstest(p[:, 0], stats.beta(8, 2).cdf).pvalue > 0.01
    assert (p[:, 1] == 0.3).all()


def test_pooling_across_experiments_matches_quadrature():
    rows = independent(np.random.default_rng(2), 30, [0.8, 0.9, 0.85, 0.7, 0.9, 0.8])
    rows[2:, 4], rows[:, 5] = -1, -1
    idata = bp.sample_posterior(
        bp.rates_model(conjunction(6), frame(rows), pooling="experiments"), **QUICK
    )
    mean = np.linspace(0.001, 0.999, 400)[:, None, None]
    strength = np.geomspace(0.01, 1e4, 400)[:, None]
    passes, trials = (rows == 1).sum(axis=0), (rows >= 0).sum(axis=0)
    weight = stats.beta.pdf(mean, 2, 2) * stats.norm.pdf(np.log(strength), np.log(10), 1.5)
    each = stats.betabinom.pmf(passes, trials, mean * strength, (1 - mean) * strength)
    weight = weight * each.prod(axis=-1, keepdims=True)
    exact = (weight * (mean * strength + passes) / (strength + trials)).sum((0, 1)) / weight.sum()
    assert idata["posterior"]["p"].mean(("chain", "draw")).values == pytest.approx(exact, abs=0.015)
    assert set(idata["log_prior"].data_vars) == {"mean", "strength"}


def test_a_small_group_borrows_from_the_others():
    rng, structure = np.random.default_rng(3), conjunction(2)
    logs = {f"site {i}": frame(independent(rng, 80, [0.9 - i / 20, 0.3])) for i in range(3)}
    logs |= {"small": frame(np.array([[0, 1], [1, 1]])), "new": None}
    idata = bp.sample_posterior(bp.rates_model(structure, logs), **QUICK)
    p = az.summary(idata, round_to="none")
    assert p["mean"]["p[e0, site 0]"] == pytest.approx(logs["site 0"]["e0"].mean(), abs=0.04)
    assert p["mean"]["p[e0, small]"] > 0.7 > 0.5 > p["mean"]["p[e1, small]"]
    assert p["sd"]["p[e1, new]"] > 1.5 * p["sd"]["p[e1, site 0]"]
    assert bp.decide(structure, idata, coords={"group": "small"}).strategy.next({}) == "e1"


def test_groups_shift_the_log_odds_of_classes_and_of_passes():
    log = frame(ROWS).assign(site=np.where(np.arange(200) % 3, "b", "a"))
    model = bp.rates_model(conjunction(4), log, groups="site", classes=2)
    (weights, rates), shift = map(np.array, TWO_CLASSES), np.array([0.1, -0.2, 0.3, 0.4])
    point = {"typical_weights": weights, "class_offset": [[1, -1], [-1, 1]]}
    sigma = evaluate(model, model["rate_offset"].owner.inputs[2], rate_spread=3).reshape(4, 1)
    offset = sigma * np.outer(shift, [1, -1])
    point |= {"typical_rates": rates, "rate_spread": 3, "rate_offset": offset}
    total, p = 0.0, []
    for site, sign in ("a", 1), ("b", -1):
        shares = special.softmax(np.log(weights) + np.array([2 * sign, 0]))
        moved = special.expit(special.logit(rates) + 3 * sign * shift)
        total += by_hand(ROWS[log["site"] == site], shares, moved)
        p.append(shares @ moved)
    assert evaluate(model, None, **point) == pytest.approx(total)
    assert np.allclose(evaluate(model, model["p"], **point), np.transpose(p))


def test_chains_that_swapped_classes_get_common_labels():
    weights, rates = map(np.array, TWO_CLASSES)
    order, dims = np.array([[[0, 1]] * 3, [[1, 0]] * 3]), ("chain", "draw", "latent_class")
    swapped = xr.Dataset(
        {
            "class_weights": (dims, weights[order]),
            "class_rates": ((*dims, "experiment"), rates[order]),
        }
    )
    common = with_common_labels(swapped)
    assert (common["class_weights"] == weights).all()
    assert (common["class_rates"] == rates).all()


LOG = pd.DataFrame({"e0": [1, 0], "e1": [1, 1], "site": ["a", "a"]})


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG, {"pooling": "sites"}, "choose from"),
        (LOG, {"pooling": "groups"}, "has no groups"),
        (LOG, {"groups": "site"}, "two or more"),
        (LOG, {"groups": "ward"}, "ward"),
        (None, {"groups": "site"}, "one log that has such a column"),
        ({1: LOG, "1": LOG}, {}, "own name"),
        (LOG, {"classes": 0}, "classes is 0"),
        (LOG, {"classes": 2, "pooling": "experiments"}, "one or the other"),
    ],
)
def test_bad_options_are_named(log, options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.rates_model(conjunction(2), log, **options)


def test_coordinates_are_the_experiments_names():
    assert bp.rates_model(conjunction(2), LOG).coords["experiment"] == names(2)
