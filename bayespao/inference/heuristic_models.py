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
    families, known = solved.families(), solved.known
    floored = np.flatnonzero(~known & np.isfinite(solved.at_least))
    coords = families.coords() | {"solved_node": np.flatnonzero(known), "floored_node": floored}
    with pm.Model(coords=coords) as model:
        # Every number is data, not a constant, so that one compilation serves all data sets.
        family = pm.Data("family_of", families.siblings.group, dims="node")
        band = pm.Data("band_of", solved.bands[1], dims="node")
        unknown = pm.Data("unknown", (~known).astype(float), dims="node")
        revealed = pm.Data("solved_at", np.flatnonzero(known), dims="solved_node")
        typical = pm.Data("typical_cost_to_go", solved.typical, dims="depth")
        rough_slope, rough_noise = map(pm.Data, ("rough_slope", "rough_noise"), solved.rough_fit)

        family_mean, within = _hierarchy(families.prior, families.level, as_data=True)
        centre = family_mean[family]
        seen = pm.Data("costs_to_go", solved.cost_to_go[known], dims="solved_node")
        truth = pm.Normal("cost_to_go", centre[revealed], within, observed=seen, dims="solved_node")

        slope = pm.LogNormal("slope", pt.log(rough_slope), 0.1)
        bias = pm.Normal("bias", (rough_slope - 1) * typical, 3 * rough_noise, dims="depth")
        noise = pm.LogNormal("noise", pt.log(rough_noise), 1.0, dims="depth")[band]
        mean = (typical + bias)[band] + slope * (centre[revealed].set(truth) - typical[band])
        scatter = pt.sqrt(noise**2 + unknown * (slope * within) ** 2)
        seen = pm.Data("estimates", solved.estimate, dims="node")
        residual = seen - mean
        if heavy_tails:
            nu = pm.Deterministic("nu", 2 + pm.Gamma("nu_above_2", 2, 0.1))
            pm.StudentT("estimate", nu, mu=mean, sigma=scatter, observed=seen, dims="node")
            noise *= pt.sqrt((nu + (residual / scatter) ** 2) / (nu + 1))
        else:
            pm.Normal("estimate", mean, scatter, observed=seen, dims="node")

        if len(floored):
            at = pm.Data("floored_at", floored, dims="floored_node")
            floor = pm.Data("at_least", solved.at_least[floored], dims="floored_node")
            noise2 = (noise[at] / slope) ** 2
            factor = noise2 / (noise2 + within**2)
            belief = centre[at] + (1 - factor) * residual[at] / slope
            margin = (belief - floor) / (within * pt.sqrt(factor))
            pm.Potential("floors", pm.logcdf(pm.Normal.dist(), margin).sum())
    return model


def _hierarchy(
    prior: FamilyPrior, level: Integers, *, as_data: bool = False
) -> tuple[pt.TensorVariable, pt.TensorVariable]:
    """Add the true costs to go; return each family's mean, and the spread within families."""
    given = pm.Data if as_data else lambda name, value, dims=None: value
    within = pm.HalfCauchy("within", given("within_scale", prior.within))
    between = pm.HalfCauchy("between", given("between_scale", prior.between))
    middle = given("depth_prior_mean", prior.depth_mean, dims="depth")
    width = given("depth_prior_sd", prior.depth_sd)
    depth_mean = pm.Normal("depth_mean", middle, width, dims="depth")
    above = depth_mean[given("depth_of", level, dims="family")]
    if prior.centred:
        return pm.Normal("family_mean", above, between, dims="family"), within
    offset = pm.Normal("family_offset", dims="family")
    return pm.Deterministic("family_mean", above + between * offset, dims="family"), within
