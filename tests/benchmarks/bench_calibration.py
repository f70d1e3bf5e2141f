"""Simulation-based calibration of the models of success probabilities

Parameters and a log of 30 items are drawn from each model's prior, with PyMC. If the posterior is
right, the rank of the true value among its draws is uniform. The table gives how often the central
80% interval held the truth, and the least Kolmogorov–Smirnov p-value of the quantities' ranks,
multiplied by their number. The last row fits under a wrong prior, and should fail.
"""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiagAdapt
from scipy import stats

import bayespao as bp
from bayespao.inference.classes import fit_classes
from bayespao.inference.draws import population_posterior
from bayespao.inference.population import Population
from tests.inference.populations import conjunction, counts_of, frame

STRUCTURE, ITEMS = conjunction(3), 30
TUNE, DRAWS = 120, 120


def measure(scale):
    def blank(items):
        return frame(np.tile(np.arange(items)[:, None] % 2, 3))

    def model(log=None, **options):
        return bp.rates_model(STRUCTURE, log or blank(ITEMS), **options)

    groups, wrong = dict.fromkeys("abc", blank(ITEMS // 3)), bp.Priors(rate=(5, 5))
    cases = [
        ("Independent", "exact", model(), own_draws(1), 300),
        ("2 latent classes", "Gibbs", model(classes=2), own_draws(2), 150),
        ("3 latent classes", "Gibbs", model(classes=3), own_draws(3), 60),
        ("Pooled across experiments", "NUTS", x := model(pooling="experiments"), nuts_draws(x), 60),
        ("Pooled across groups", "NUTS", x := model(groups), nuts_draws(x), 50),
        ("The same, 2 latent classes", "NUTS", x := model(groups, classes=2), nuts_draws(x), 40),
        ("Independent, wrong prior", "exact", model(), own_draws(1, wrong), 60),
    ]
    yield pd.DataFrame(
        {"Model": name, "Sampler": sampler} | calibration(*rest, max(int(runs * scale), 5))
        for name, sampler, *rest, runs in cases
    )


def quantities(draws):
    """Return, along the last axis, what does not depend on the labels of the classes."""
    p = np.reshape(draws["p"], (len(draws["p"]), -1))
    found = [p[:, 0], p[:, -1], p[:, 0] - p[:, 1]]
    found += [draws[x] for x in ("strength", "rate_spread") if x in draws]
    if "class_rates" in draws:
        all_pass = (draws["class_weights"] * draws["class_rates"].prod(axis=2)).sum(axis=1)
        found.append(all_pass.reshape(len(p), -1)[:, 0])
    return np.column_stack(found)


def calibration(model, posterior, runs):
    rng, ranks = np.random.default_rng(0), []
    prior = pm.sample_prior_predictive(runs, model=model, random_seed=0)
    truths = quantities({name: x.to_numpy()[0] for name, x in prior["prior"].data_vars.items()})
    for truth, outcome in zip(truths, prior["prior_predictive"]["outcome"].values[0], strict=True):
        draws = quantities(posterior(outcome, rng))
        ranks.append(((draws < truth).sum(axis=0) + rng.random(len(truth))) / (len(draws) + 1))
    ranks = np.array(ranks)
    least = stats.kstest(ranks, "uniform").pvalue.min() * ranks.shape[1]
    return {
        "Runs": runs,
        "80% interval": f"{(abs(ranks - 0.5) < 0.4).mean():.0%}",
        "p-value": min(float(least), 1.0),
    }


def own_draws(k, priors=None):
    def posterior(outcome, rng):
        counts = counts_of(outcome.reshape(ITEMS, -1))
        fit = fit_classes(counts, k, random_seed=rng)
        population = Population(STRUCTURE, counts, fit, {}, priors or bp.Priors(), {})
        draws = population_posterior(population, random_seed=rng)["posterior"].data_vars
        return {name: np.concatenate(x.to_numpy()) for name, x in draws.items()}

    return posterior


def nuts_draws(model):
    """Step PyMC's NUTS by hand, so that one compiled model serves every simulated log."""
    observed = pytensor.shared(np.ones(3 * ITEMS, np.int8), shape=(3 * ITEMS,))
    model.rvs_to_values[model["outcome"]] = observed
    variables, start = model.free_RVs + model.deterministics, model.initial_point()
    values = model.compile_fn(model.replace_rvs_by_values(variables), inputs=model.value_vars)
    size = sum(x.size for x in start.values())
    potential = QuadPotentialDiagAdapt(size, np.zeros(size), np.ones(size), 10, rng=0)
    step = pm.NUTS(model=model, potential=potential, rng=0)

    def posterior(outcome, rng):
        observed.set_value(outcome)
        step.reset_tuning()
        step.iter_count, point, kept = 0, start, []
        for i in range(TUNE + DRAWS):
            step.tune = i < TUNE
            point, _ = step.step(point)
            kept.append(values(point))
        columns = zip(*kept[TUNE::2], strict=True)
        return {x.name: np.array(column) for x, column in zip(variables, columns, strict=True)}

    return posterior
