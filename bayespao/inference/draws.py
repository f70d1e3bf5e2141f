"""The posterior of a population, drawn without PyMC and laid out as PyMC would."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bayespao.inference.classes import EDGE, Classes
from bayespao.inference.gibbs import draw_classes
from bayespao.inference.items import kept_items
from bayespao.inference.marginals import pass_rates
from bayespao.inference.population import Population
from bayespao.inference.sample import Floats, Sample
from bayespao.logs.counts import FAIL, NOT_RUN, PASS

CHAINS, DRAWS, FEWEST_DRAWS = 4, 1000, 100
MAX_NUMBERS = 4_000_000  # in one variable; a larger model or log gets fewer draws
SAMPLE_DIMS = ("chain", "draw")
CLASS_VARIABLES = ("class_weights", "class_rates")

type Variables = dict[str, tuple[tuple[str, ...], NDArray[Any]]]


def population_posterior(
    population: Population,
    *,
    thin: bool = True,
    random_seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Draw the posterior of `population_model(population)`.

    Independent experiments have a Beta posterior, drawn exactly; latent classes are drawn by Gibbs
    sampling, which without `thin` is quicker and serves only what does not depend on the classes.
    The groups are ``posterior``, ``log_prior`` and, unless the log is empty,
    ``log_likelihood``, ``observed_data`` and ``constant_data``.
    """
    rng, sample, mixture = np.random.default_rng(random_seed), population.sample, population.mixture
    kept = kept_items(population.counts.patterns, sample.weights)
    size = max(2 * mixture.rates.size, len(kept))
    draws = int(np.clip(MAX_NUMBERS // (CHAINS * size), FEWEST_DRAWS, DRAWS))
    if population.n_classes == 1:
        rates = rng.beta(*sample.beta_posterior(), size=(CHAINS, draws, *mixture.rates.shape))
        drawn, sampler = Classes(np.ones((CHAINS, draws, 1)), rates), "exact"
    else:
        start = Classes(mixture.weights, mixture.rates)
        drawn, sampler = draw_classes(sample, start, CHAINS, draws, rng, thin)
    drawn = Classes(drawn.weights, sample.with_known(drawn.rates.clip(EDGE, 1 - EDGE)))

    groups = dict(zip(("posterior", "log_prior"), _parameters(population, drawn), strict=True))
    if len(kept):
        rows = population.counts.patterns[kept]
        groups["log_likelihood"] = {"outcome": ((*SAMPLE_DIMS, "item"), _pointwise(rows, drawn))}
        item, experiment = np.nonzero(rows != NOT_RUN)
        groups["observed_data"] = {"outcome": (("trial",), rows[item, experiment])}
        groups["constant_data"] = {
            "trial_item": (("trial",), item),
            "trial_experiment": (("trial",), experiment),
        }
    names = np.array(population.counts.experiments)
    labels = {"experiment": names, "free_experiment": names[sample.free]}
    datasets = {group: _dataset(variables, labels) for group, variables in groups.items()}
    datasets["posterior"].attrs = {"sampler": sampler, "model": population.name}
    return xr.DataTree.from_dict(datasets)


def has_classes(posterior: xr.Dataset | xr.DataTree) -> bool:
    """Say whether these draws are of latent classes."""
    return all(x in posterior and "latent_class" in posterior[x].dims for x in CLASS_VARIABLES)


def classes_of(posterior: xr.Dataset | xr.DataTree, experiments: Sequence[str]) -> Classes:
    """Return each draw's joint distribution: `weights[draw, k]` and `rates[draw, k, e]`."""
    mixed = has_classes(posterior)
    rates = posterior["class_rates" if mixed else "p"].sel(experiment=list(experiments))
    values = rates.transpose(*SAMPLE_DIMS, ..., "experiment").to_numpy().astype(float)
    shape = values.shape[0] * values.shape[1], -1
    weights = posterior["class_weights"].to_numpy() if mixed else np.ones(shape[0])
    return Classes(weights.reshape(shape), values.reshape(*shape, len(experiments)))


def _parameters(population: Population, drawn: Classes) -> tuple[Variables, Variables]:
    """Return the model's variables, and the log prior of those that are free."""
    sample, free = population.sample, population.sample.free
    p = sample.with_known(pass_rates(population.structure, *drawn))
    posterior: Variables = {}
    prior: Variables = {}
    dims: tuple[str, ...] = SAMPLE_DIMS
    name, rates = "p", p
    if population.n_classes > 1:
        name, dims, rates = "class_rates", (*SAMPLE_DIMS, "latent_class"), drawn.rates
        posterior["class_weights"] = dims, drawn.weights
        posterior[name] = (*dims, "experiment"), rates
        prior["class_weights"] = SAMPLE_DIMS, _dirichlet_density(drawn.weights, sample.class_weight)
    if free.all():
        dims += ("experiment",)
    else:
        name, dims, rates = f"{name}_free", (*dims, "free_experiment"), rates[..., free]
    if free.any():
        posterior[name], prior[name] = (dims, rates), (dims, _beta_density(rates, sample))
    # az.summary mislabels a variable whose later dimension comes first in an earlier variable.
    return posterior | {"p": ((*SAMPLE_DIMS, "experiment"), p)}, prior


def _beta_density(rates: Floats, sample: Sample) -> Floats:
    a, b = sample.a[sample.free], sample.b[sample.free]
    scale = [
        math.lgamma(x + y) - math.lgamma(x) - math.lgamma(y) for x, y in zip(a, b, strict=True)
    ]
    return (a - 1) * np.log(rates) + (b - 1) * np.log1p(-rates) + scale


def _dirichlet_density(weights: Floats, alpha: float) -> Floats:
    k = weights.shape[-1]
    scale = math.lgamma(k * alpha) - k * math.lgamma(alpha)
    return (alpha - 1) * np.log(weights.clip(1e-300)).sum(axis=-1) + scale


def _pointwise(rows: NDArray[np.int8], drawn: Classes) -> Floats:
    """Return the log-likelihood of each row under each draw. Equal rows are adjacent."""
    first = np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]
    cells = np.hstack([rows[first] == PASS, rows[first] == FAIL]).T.astype(float)
    total = None
    for weights, rates in zip(*(np.moveaxis(part, 2, 0) for part in drawn), strict=True):
        logs = np.log(np.concatenate([rates, 1 - rates], axis=-1).clip(EDGE)) @ cells
        logs += np.log(weights.clip(1e-300))[..., None]
        total = logs if total is None else np.logaddexp(total, logs)
    return np.take(np.asarray(total), np.cumsum(first) - 1, axis=-1)


def _dataset(variables: Variables, labels: dict[str, NDArray[Any]]) -> xr.Dataset:
    sizes = {d: n for dims, x in variables.values() for d, n in zip(dims, x.shape, strict=True)}
    return xr.Dataset(variables, {d: labels.get(d, np.arange(n)) for d, n in sizes.items()})
