"""PyMC models of a heuristic's estimates."""

import pymc as pm
import pytensor.tensor as pt

from bayespao.inference.heuristic_families import Families, FamilyPrior
from bayespao.inference.heuristic_spread import Integers


def search_model(families: Families) -> pm.Model:
    """Return the model that the pooled search solves in closed form.

    Each node's true cost to go is integrated out, which leaves the spread within its family
    added to its noise (equation 10 of Seppi's report).
    """
    siblings = families.siblings
    with pm.Model(coords=families.coords()) as model:
        family_mean, within = _hierarchy(families.prior(), families.level)
        scatter = pt.sqrt(siblings.variance + within**2)
        mean = family_mean[siblings.group]
        pm.Normal("estimate", mean, scatter, observed=siblings.value, dims="node")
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
