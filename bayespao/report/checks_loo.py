"""Leave-one-out checks, by item."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import arviz_stats
import numpy as np
import xarray as xr

from bayespao.inference.classes import fit_classes
from bayespao.inference.draws import population_posterior
from bayespao.inference.population import Population, fit_population
from bayespao.inference.sample import Floats
from bayespao.report.checks import Check, graded, unanswerable

RELIABILITY, COMPARISON = "leave-one-out", "model comparison"
MIN_ITEMS = 10


class Loo(NamedTuple):
    """Each item's leave-one-out log predictive density, and whether it can be trusted."""

    elpd: Floats
    unreliable: Floats


def loo_checks(idata: xr.DataTree, population: Population | None, random_seed: int) -> list[Check]:
    """Check that LOO can be trusted, and use it to compare the model with the other kind."""
    ours = _loo(idata)
    if ours is None:
        why = f"The posterior has a log-likelihood for fewer than {MIN_ITEMS} items."
        return [unanswerable(RELIABILITY, why), unanswerable(COMPARISON, why)]
    share = float(ours.unreliable.mean())
    finding = (
        f"{ours.unreliable.sum():,.0f} of {len(ours.elpd):,} items sway the fit too much to be "
        f"left out (a high Pareto k); the value is their share. The elpd is {ours.elpd.sum():,.1f}."
    )
    remedy = "Single items sway the fit, so az.loo is unreliable. Gather more, or pool the rates."
    reliability = graded(RELIABILITY, share, finding, remedy, warn=share > 0.05, fail=False)
    if population is None:
        remedy = "Fit a rival, and pass both posteriors to az.compare."
        return [reliability, unanswerable(COMPARISON, "The model is your own.", remedy)]
    return [reliability, _comparison(ours, population, random_seed)]


def _comparison(ours: Loo, population: Population, random_seed: int) -> Check:
    rival = _rival(population, random_seed)
    theirs = _loo(population_posterior(rival, thin=False, random_seed=random_seed))
    assert theirs is not None  # both models keep the same items
    gains = ours.elpd - theirs.elpd
    gain, error = float(gains.sum()), float(gains.std() * np.sqrt(len(gains)))
    outcome = "better than" if gain > 0 else "worse than"
    if abs(gain) <= max(4, 2 * error):
        outcome = "about as well as"
    finding = (
        f"This model ({population.name}) predicts left-out items {outcome} another ({rival.name}). "
        f"The value is its gain in elpd, with a standard error of {error:.1f}."
    )
    remedy = f"Prefer the other model ({rival.name}); bp.fit compares them unless independent=True."
    warn, fail = (gain < -max(4, z * error) for z in (2, 4))
    return graded(COMPARISON, gain, finding, remedy, warn=warn, fail=fail)


def _rival(population: Population, random_seed: int) -> Population:
    """Return the independent model for latent classes, and the best classes for that one."""
    given = {"priors": population.priors, "known": population.known, "weights": population.weights}
    options: dict[str, Any] = given | {"random_seed": random_seed}
    independent = population.n_classes > 1
    rival = fit_population(
        population.structure, population.counts, independent=independent, **options
    )
    if rival.n_classes == population.n_classes:
        return replace(rival, mixture=fit_classes(population.counts, 2, **options))
    return rival


def _loo(idata: xr.DataTree) -> Loo | None:
    if "log_likelihood" not in idata or not idata["log_likelihood"].data_vars:
        return None
    variables = (
        x.transpose("chain", "draw", ...) for x in idata["log_likelihood"].data_vars.values()
    )
    terms = np.concatenate([x.to_numpy().reshape(*x.shape[:2], -1) for x in variables], axis=-1)
    if terms.shape[-1] < MIN_ITEMS:
        return None
    # Equal items have equal terms, and a term that does not vary is its own answer.
    _, first, inverse = np.unique(terms.sum(axis=(0, 1)), return_index=True, return_inverse=True)
    terms = terms[..., first]
    elpd, unreliable = terms[0, 0].copy(), np.zeros(len(first))
    if (varying := np.ptp(terms, axis=(0, 1)) > 1e-9).any():
        group = xr.Dataset({"x": (("chain", "draw", "item"), terms[..., varying])})
        tree = xr.DataTree.from_dict({"log_likelihood": group})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Estimated shape parameter|The point-wise LOO is")
            loo = arviz_stats.loo(tree, pointwise=True, reff=1.0)
        elpd[varying], unreliable[varying] = loo.elpd_i, loo.pareto_k > loo.good_k
    return Loo(elpd[inverse], unreliable[inverse])
