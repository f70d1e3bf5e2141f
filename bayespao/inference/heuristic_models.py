"""PyMC models of a heuristic's estimates."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayespao.inference.error_model import Solved
from bayespao.inference.heuristic_families import Families, FamilyPrior
from bayespao.inference.heuristic_spread import Integers


def search_model(families: Families) -> pm.Model:
    """Return the model that the pooled search solves in closed form.

    Each node's true cost to go is integrated out, which leaves the spread within its family
    added to its noise (equation 10 of Seppi's report).
    """
    siblings = families.siblings
    with pm.Model(coords=families.coords()) as model:
        family_mean, within = _hierarchy(families.prior, families.level)
        scatter = pt.sqrt(siblings.variance + within**2)
        mean = family_mean[siblings.group]
        pm.Normal("estimate", mean, scatter, observed=siblings.value, dims="node")
    return model


def error_model(solved: Solved, *, heavy_tails: bool = False) -> pm.Model:
    """Return `search_model` with bias and noise by depth, which known costs to go identify.

    An unknown cost to go is integrated out; under heavy tails that is approximate. If it has a
    floor, it is censored there. Without that the nodes of a solution, which were picked for being
    cheap, would stand for their siblings, and the heuristic would seem to overestimate.
    """
    families, known, band = solved.families(), solved.known, solved.bands[1]
    rough_slope, rough_noise = solved.rough_fit
    typical = solved.typical[band]
    coords = families.coords() | {"solved_node": np.flatnonzero(known)}
    with pm.Model(coords=coords) as model:
        family_mean, within = _hierarchy(families.prior, families.level)
        centre = family_mean[families.siblings.group]
        seen = pm.Data("costs_to_go", solved.cost_to_go[known], dims="solved_node")
        truth = pm.Normal("cost_to_go", centre[known], within, observed=seen, dims="solved_node")

        slope = pm.LogNormal("slope", np.log(rough_slope), 0.1)
        bias = pm.Normal("bias", (rough_slope - 1) * solved.typical, 3 * rough_noise, dims="depth")
        noise = pm.LogNormal("noise", np.log(rough_noise), 1.0, dims="depth")[band]
        true = centre[np.flatnonzero(known)].set(truth)
        mean = typical + bias[band] + slope * (true - typical)
        scatter = pt.sqrt(noise**2 + ~known * (slope * within) ** 2)
        seen = pm.Data("estimates", solved.estimate, dims="node")
        residual = seen - mean
        if heavy_tails:
            nu = pm.Deterministic("nu", 2 + pm.Gamma("nu_above_2", 2, 0.1))
            pm.StudentT("estimate", nu, mu=mean, sigma=scatter, observed=seen, dims="node")
            noise *= pt.sqrt((nu + (residual / scatter) ** 2) / (nu + 1))
        else:
            pm.Normal("estimate", mean, scatter, observed=seen, dims="node")

        if len(floored := np.flatnonzero(~known & np.isfinite(solved.at_least))):
            noise2 = (noise[floored] / slope) ** 2
            factor = noise2 / (noise2 + within**2)
            belief = centre[floored] + (1 - factor) * residual[floored] / slope
            margin = (belief - solved.at_least[floored]) / (within * pt.sqrt(factor))
            pm.Potential("floors", pm.logcdf(pm.Normal.dist(), margin).sum())
    return model


def _hierarchy(prior: FamilyPrior, level: Integers) -> tuple[pt.TensorVariable, pt.TensorVariable]:
    """Add the true costs to go; return each family's mean, and the spread within families."""
    within = pm.HalfCauchy("within", prior.within)
    between = pm.HalfCauchy("between", prior.between)
    above = pm.Normal("depth_mean", prior.depth_mean, prior.depth_sd, dims="depth")[level]
    if prior.centred:
        return pm.Normal("family_mean", above, between, dims="family"), within
    offset = pm.Normal("family_offset", dims="family")
    return pm.Deterministic("family_mean", above + between * offset, dims="family"), within
