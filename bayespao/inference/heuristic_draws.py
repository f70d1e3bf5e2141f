"""The posterior of a search's model, drawn without PyMC and laid out as PyMC would."""

import math
from collections.abc import Mapping

import numpy as np
import xarray as xr

from bayespao.inference.heuristic_families import Families
from bayespao.inference.heuristic_fit import toward
from bayespao.inference.heuristic_spread import Floats, Grid, log_likelihood, normalised

CHAINS, DRAWS = 4, 500
CELLS = 64


def search_posterior(families: Families, rng: np.random.Generator) -> xr.DataTree:
    """Draw independently from the posterior of `search_model(families)`.

    The two spreads are drawn from a fine grid of their joint density, with every mean integrated
    out. Given them, the means of depths and of families are conjugate, and are drawn exactly.
    """
    siblings, prior = families.siblings, families.prior
    within, between = _spreads(families, rng)[..., None]
    reading, variance = siblings.means(within**2)
    centre, unsure, _ = _depth_means(families, reading, variance + between**2)
    depth_mean = rng.normal(centre, np.sqrt(unsure))
    above = depth_mean[..., families.level]
    centre, unsure = toward(reading, variance, above, 0.0, between**2)
    family_mean = rng.normal(centre, np.sqrt(unsure))

    posterior = {
        "within": ((), within[..., 0]),
        "between": ((), between[..., 0]),
        "depth_mean": (("depth",), depth_mean),
        "family_mean": (("family",), family_mean),
    }
    if not prior.centred:
        posterior["family_offset"] = ("family",), (family_mean - above) / between
    scatter = siblings.variance + within**2
    log_prior = {
        "within": ((), _half_cauchy(within[..., 0], prior.within)),
        "between": ((), _half_cauchy(between[..., 0], prior.between)),
        "depth_mean": (("depth",), _normal(depth_mean - prior.depth_mean, prior.depth_sd**2)),
    }
    likelihood = _normal(siblings.value - siblings.each(family_mean), scatter)
    groups: dict[str, Mapping[str, tuple[tuple[str, ...], Floats]]] = {
        "posterior": posterior,
        "log_prior": log_prior,
        "log_likelihood": {"estimate": (("node",), likelihood)},
    }
    labels = families.coords() | {"chain": np.arange(CHAINS), "draw": np.arange(DRAWS)}
    datasets = {
        group: xr.Dataset({k: (("chain", "draw", *dims), x) for k, (dims, x) in variables.items()})
        for group, variables in groups.items()
    }
    datasets["observed_data"] = xr.Dataset({"estimate": ("node", siblings.value)})
    datasets["posterior"].attrs["sampler"] = "exact"
    return xr.DataTree.from_dict(
        {
            group: x.assign_coords({d: labels[str(d)] for d in x.dims})
            for group, x in datasets.items()
        }
    )


def _spreads(families: Families, rng: np.random.Generator) -> Floats:
    """Return draws of the spreads within and between families, shaped (2, chain, draw)."""
    siblings, prior = families.siblings, families.prior
    if not len(families.node):
        scales = np.array([prior.within, prior.between])[:, None, None]
        return scales * np.abs(rng.standard_cauchy((2, CHAINS, DRAWS)))

    def mass_of(within: Grid, between: Grid) -> Floats:
        reading, variance = siblings.means(within.spread2[:, None, None])
        log_mass = _depth_means(families, reading, variance + between.spread2[:, None])[2]
        alone = log_likelihood(siblings, within.spread2, True) + within.log_prior(prior.within)
        return normalised(log_mass + alone[:, None] + between.log_prior(prior.between))

    within = Grid.of(siblings, prior.within, CELLS)
    between = Grid.of(families.by_depth(prior.within**2), prior.between, CELLS)
    for _ in range(3):
        mass = mass_of(within, between)
        within, between = within.zoom(mass.sum(axis=1)), between.zoom(mass.sum(axis=0))
    cell = rng.choice(CELLS**2, (CHAINS, DRAWS), p=mass_of(within, between).ravel())
    row, column = np.array(np.divmod(cell, CELLS)) + rng.random((2, CHAINS, DRAWS))
    return np.array([within.at(row), between.at(column)])


def _depth_means(
    families: Families, reading: Floats, scatter: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the mean and variance of each depth's mean, and the log density of the readings."""
    prior, weight = families.prior, 1 / scatter
    residual = reading - prior.depth_mean[families.level]
    pull = np.add.reduceat(weight * residual, families.levels, axis=-1)
    variance = 1 / (np.add.reduceat(weight, families.levels, axis=-1) + prior.depth_sd**-2)
    density = (np.log(weight) - weight * residual**2).sum(axis=-1)
    density += (np.log(variance) + pull**2 * variance).sum(axis=-1)
    return prior.depth_mean + pull * variance, variance, density / 2


def _normal(residual: Floats, variance: Floats | float) -> Floats:
    return -(residual**2 / variance + np.log(2 * math.pi * variance)) / 2


def _half_cauchy(value: Floats, scale: float) -> Floats:
    return np.log(2 * scale / math.pi / (scale**2 + value**2))
