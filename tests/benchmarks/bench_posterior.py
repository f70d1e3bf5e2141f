"""Posteriors: speed and convergence

Times are processor seconds. `pm.sample` runs warm, with four chains of 1,000 draws on one core, and
the exact posterior has as many. Convergence is on the heart data: Cleveland's complete rows, or all
920 rows of the four hospitals where there are groups. It is the worst over every variable,
with the defaults of `sample_posterior`.
"""

import runpy
import time
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

import bayespao as bp
from bayespao.inference.draws import population_posterior
from tests.benchmarks.timing import best_time
from tests.inference.populations import frame, independent_plan, mixed, names
from tests.shared_data import HEART, heart_log, reference

WORKED_MODEL = Path(__file__).parents[2] / "models" / "heart" / "run.py"


def measure(scale):
    structure, log = bp.Structure(**HEART), heart_log()
    simple, plan = independent_plan(structure, log), bp.fit(structure, log)
    options = {"cores": 1, "random_seed": 0, "progressbar": False}
    exact = best_time(lambda: population_posterior(simple.population))
    nuts = best_time(
        lambda: pm.sample(model=simple.model, chains=4, quiet=True, **options), repeats=2
    )
    yield (
        f"The exact posterior of `p`, with its log-likelihood, takes {exact * 1e3:.0f} ms, and "
        f"`pm.sample` of the same model {nuts:.1f} s: {nuts / exact:.0f} times as long."
    )

    hospitals = runpy.run_path(WORKED_MODEL)["read_hospitals"](reference("data/heart"))
    models = {
        "Independent": simple.model,
        "2 latent classes": bp.rates_model(structure, log, classes=2),
        f"{plan.population.name}, as `fit` chooses": plan.model,
        "Pooled across experiments": bp.rates_model(structure, log, pooling="experiments"),
        "Pooled across hospitals": bp.rates_model(structure, hospitals),
        "The same, 2 latent classes": bp.rates_model(structure, hospitals, classes=2),
    }
    rows = [
        convergence("Independent", "exact", simple.idata),
        convergence(f"{plan.population.name}, as `fit` chooses", "Gibbs", plan.idata),
    ]
    for name, model in models.items():
        idata = bp.sample_posterior(model, **options | ({"draws": 100} if scale < 1 else {}))
        rows.append(convergence(name, "NUTS", idata))
    yield pd.DataFrame(rows)
    sizes = [(6, 1, 200), (12, 3, 10**6), (50, 3, 10**5), (1000, 1, 1000)]
    yield pd.DataFrame(idata_time(n, k, int(items * scale)) for n, k, items in sizes)


def convergence(model, sampler, idata):
    summary = az.summary(idata, kind="diagnostics", round_to="none")
    diverging = int(idata["sample_stats"]["diverging"].sum()) if "sample_stats" in idata else "—"
    return {
        "Model": model,
        "Sampler": sampler,
        "Divergences": diverging,
        "r-hat": f"{summary['r_hat'].max():.4f}",
        "Bulk ESS": int(summary["ess_bulk"].min()),
    }


def idata_time(n, k, items):
    rng, x = np.random.default_rng(n), names(n)
    rule = " | ".join(" & ".join(x[i : i + 3]) for i in range(0, n, 3))
    structure = bp.Structure(rule, costs=dict(zip(x, rng.uniform(1, 9, n), strict=True)))
    plan = bp.fit(structure, frame(mixed(rng, items, np.ones(k) / k, rng.uniform(0, 0.8, (k, n)))))
    row = {"Experiments": n, "Items": items, "Model": plan.population.name}
    jobs = {"`plan.idata`, s": lambda: plan.idata, "`diagnose`, s": lambda: bp.diagnose(plan)}
    for column, job in jobs.items():
        started = time.process_time()
        job()
        row[column] = round(time.process_time() - started, 1)
    return row
