"""Calibration of the search's posteriors

Coverage is the share of true values inside 90% intervals: for `bp.shrink` on one family of the
report's trees, and for every node of a pooled search. Simulation-based calibration draws parameters
from a model's prior and data from the model, and ranks the truth among posterior draws. The ranks
should be uniform; p is that of a Kolmogorov-Smirnov test. The error model is sampled by NUTS, with
its priors held fixed and no floors.
"""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

import bayespao as bp
from bayespao.inference.heuristic_draws import search_posterior
from bayespao.inference.heuristic_models import error_model
from bayespao.search.training import gather
from models.trees.run import grow, search

FRESH = 4_000_000


def covered(mean, sd, truth):
    return np.mean(np.abs(mean - truth) <= stats.norm.ppf(0.95) * sd)


def first_family(tree):
    family = [child for child, _ in tree.successors(tree.start)]
    return (np.array([*map(f, family)]) for f in (tree.heuristic, tree.cost_to_go))


def coverage(scale):
    rows = []
    for siblings in (2, 3, 5, 10, 20, 50):
        runs = []
        for tree in grow(max(int(300 * scale), 5), FRESH, branching=siblings, depth=3):
            y, truth = first_family(tree)
            fits = [bp.shrink(y, tree.noise, method=method) for method in ("bayes", "mle")]
            result = search(tree, "pooled")
            nodes = result.fitted
            to_go = [tree.cost_to_go(result.states[node]) for node in nodes]
            beliefs = (column[nodes] for column in result.beliefs)
            runs.append([*(covered(x.mean, x.sd, truth) for x in fits), covered(*beliefs, to_go)])
        rows.append((siblings, *(f"{share:.1%}" for share in np.mean(runs, axis=0))))
    return pd.DataFrame(
        rows, columns=["Siblings", "`shrink`", '`shrink`, `"mle"`', "Pooled search"]
    )


def squared_error(scale):
    errors = []
    for tree in grow(max(int(300 * scale), 5), FRESH, depth=3):
        y, truth = first_family(tree)
        fits = (bp.shrink(y, tree.noise, method=method).mean for method in ("mle", "bayes"))
        errors.append([np.mean((x - truth) ** 2) for x in (y, *fits)])
    raw, mle, bayes = np.mean(errors, axis=0)
    return (
        f"At 20 siblings, the report's shrinkage leaves {mle / raw:.2f} of the raw squared error, "
        f"and the default of `shrink` {bayes / raw:.2f}."
    )


def chance_of_better(scale):
    trees, rows = grow(max(int(150 * scale), 5), FRESH), []
    for method, z in [("paper", 1), ("pooled", 0), ("pooled", 2), ("pooled", 4)]:
        runs = [(tree, search(tree, method, z)) for tree in trees]
        said, was = np.mean([(x.prob_better, tree.gap(x.cost) > 1e-12) for tree, x in runs], axis=0)
        rows.append((f"{method}, z = {z}", f"{said:.0%}", f"{was:.0%}"))
    return pd.DataFrame(rows, columns=["Search", "Mean `prob_better`", "A better solution existed"])


def ranked(label, truths, posteriors, names):
    for name in names:
        ranks = np.array(
            [
                (
                    draws[name].to_numpy().reshape(-1, np.size(truth[name]))[:, 0]
                    < np.ravel(truth[name])[0]
                ).mean()
                for truth, draws in zip(truths, posteriors, strict=True)
            ]
        )
        inside = np.mean((ranks >= 0.05) & (ranks <= 0.95))
        yield label, f"`{name}`", len(ranks), f"{inside:.0%}", stats.kstest(ranks, "uniform").pvalue


def prior_draws(model, count):
    variables = [*model.free_RVs, *model.observed_RVs]
    columns = pm.draw(variables, count, random_seed=FRESH)
    return [
        dict(zip((x.name for x in variables), row, strict=True))
        for row in zip(*columns, strict=True)
    ]


def search_model_ranks(count):
    result = search(grow(1, FRESH, branching=5)[0], "pooled")
    template, rng = result.modelled, np.random.default_rng(FRESH)
    truths, posteriors = prior_draws(result.model, count), []
    for truth in truths:
        families = replace(template, siblings=template.siblings._replace(value=truth["estimate"]))
        vars(families)["prior"] = template.prior
        posteriors.append(search_posterior(families, rng)["posterior"])
    return ranked("Search, exact draws", truths, posteriors, ["within", "between", "depth_mean"])


def error_model_ranks(count, heavy_tails):
    solved = [search(tree, "pooled", 0) for tree in grow(8, FRESH, branching=4, depth=3)]
    frames = [x.to_frame().drop(columns="at_least") for x in solved]
    model = error_model(gather(frames, np.random.default_rng(0)), heavy_tails=heavy_tails)
    truths, posteriors = prior_draws(model, count), []
    names = ["bias", "noise", "slope", "within", *["nu_above_2"] * heavy_tails]
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    with model:
        step = pm.NUTS(target_accept=0.8, max_treedepth=8)
        for seed, truth in enumerate(truths):
            pm.set_data({"estimates": truth["estimate"], "costs_to_go": truth["cost_to_go"]})
            idata = pm.sample(
                200,
                tune=300,
                chains=1,
                step=step,
                var_names=names,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
            )
            posteriors.append(idata["posterior"])
    return ranked(
        f"Error model, {'Student t' if heavy_tails else 'Normal'}", truths, posteriors, names
    )


def measure(scale):
    yield coverage(scale)
    yield squared_error(scale)
    yield chance_of_better(scale)
    rows = [*search_model_ranks(max(int(2000 * scale), 5))]
    for heavy_tails in (False, True):
        rows += error_model_ranks(max(int(24 * scale), 3), heavy_tails)
    yield pd.DataFrame(rows, columns=["Model", "Quantity", "Data sets", "In the 90% interval", "p"])
