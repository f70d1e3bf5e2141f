r"""The hierarchical Normal model of a search's estimates, in closed form.

.. math::

    h_i \sim N(\theta_i, \sigma_i^2), \quad
    \theta_i \sim N(m_f, \tau^2), \quad
    m_f \sim N(\mu_d, \omega^2)

for a node :math:`i` of family :math:`f` at depth :math:`d`, whose true cost to go is
:math:`\theta_i`. The spread within families is :math:`\tau`, and between them :math:`\omega`.

Where a dear step leaves less to go, siblings are more alike in the total cost of a solution through
them. Then the path's cost is added to each :math:`h_i` and :math:`\theta_i` first.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayespao.inference.heuristic_fit import (
    Spreads,
    are_alike_in_total,
    by_depth,
    fitted_spreads,
    prior_scales,
    toward,
)
from bayespao.inference.heuristic_spread import (
    Floats,
    Groups,
    Integers,
    draw_spread2,
    freedom,
    reach,
    run_starts,
    typical_variance,
)

MOST_FAMILIES, MOST_SIBLINGS, MOST_ESTIMATES = 100, 100, 1500
"""The size of the sample that stands for a large search in a PyMC model."""


@dataclass(frozen=True)
class FamilyPrior:
    """The priors of the PyMC model, on the scale of the data.

    Attributes
    ----------
    within, between : float
        The scales of the half-Cauchy priors on the two spreads.
    depth_mean, depth_sd
        A Normal prior for each depth's mean, so wide that the closed forms take it as flat.
    centred : bool
        Whether the data pin each family's mean down, so that it is best sampled directly.
    """

    within: float
    between: float
    depth_mean: Floats
    depth_sd: float
    centred: bool


@dataclass(frozen=True)
class Families:
    """Estimates in families of siblings, with the families in order of depth.

    Attributes
    ----------
    siblings : Groups
        The estimates, their noise variances, and where each family begins.
    depth : numpy.ndarray
        The depth of each family.
    node, path_cost : numpy.ndarray
        The search's number for each estimate, and the cost of the path to that node.
    totals : bool
        Whether the values of `siblings` include `path_cost`.
    guess : float
        The spread within families that the step costs suggest, or 0.
    """

    siblings: Groups
    depth: Integers
    node: Integers
    path_cost: Floats
    totals: bool = False
    guess: float = 0.0

    @classmethod
    def of(
        cls,
        node: Integers,
        estimate: Floats,
        variance: Floats,
        path_cost: Floats,
        family: Integers,
        depth: Integers,
    ) -> "Families":
        """Gather columns whose rows are in order of depth, with siblings side by side."""
        starts = run_starts(family)
        siblings = Groups(estimate, variance, starts)
        return cls(siblings, depth[starts].astype(np.int64), node, path_cost)

    @property
    def offset(self) -> Floats:
        """What has been added to each estimate."""
        return self.path_cost * self.totals

    def likelier(self) -> "Families":
        """Return total costs if siblings are decisively more alike in them; else costs to go."""
        if not are_alike_in_total(self.siblings, self.path_cost):
            return self
        value = self.siblings.value + self.path_cost
        return replace(self, siblings=self.siblings._replace(value=value), totals=True)

    @cached_property
    def scales(self) -> tuple[float, float]:
        """The scales of the half-Cauchy priors on the spreads within and between families."""
        return prior_scales(self.siblings, self.guess)

    @cached_property
    def levels(self) -> Integers:
        """The first family of each depth."""
        return run_starts(self.depth)

    @cached_property
    def level(self) -> Integers:
        """For each family, the position of its depth among the depths."""
        return self.depth[self.levels].searchsorted(self.depth)

    def coords(self) -> dict[str, Integers]:
        """Return the labels of the model's dimensions. A family is named by its first node."""
        first = self.node[self.siblings.starts]
        return {"depth": self.depth[self.levels], "family": first, "node": self.node}

    @cached_property
    def prior(self) -> FamilyPrior:
        """The priors of the PyMC model."""
        if not len(self.node):
            return FamilyPrior(*self.scales, np.zeros(0), 1.0, centred=False)
        within2, between2, _ = self.spreads
        means = self.by_depth(within2)
        width = 10 * max(reach(self.siblings, self.scales[0]), reach(means, 0.0))
        centred = freedom(means) > 5 and between2 > 2 * typical_variance(means)
        return FamilyPrior(*self.scales, means.means(between2)[0], width, centred)

    def sample(self, rng: np.random.Generator) -> "Families":
        """Return few enough families, chosen at random, for a posterior that is quick to read.

        Exact estimates get a trace of noise, without which equal siblings have no density.
        """
        siblings = self.siblings
        sizes = np.minimum(siblings.sizes, MOST_SIBLINGS)
        chosen = rng.permutation(len(sizes))[:MOST_FAMILIES]
        chosen = np.sort(chosen[sizes[chosen].cumsum() <= MOST_ESTIMATES])
        starts = sizes[chosen].cumsum() - sizes[chosen]
        kept = (siblings.starts[chosen] - starts).repeat(sizes[chosen])
        kept += np.arange(len(kept))
        variance = siblings.variance[kept]
        if not variance.all():
            variance = np.maximum(variance, (self.scales[0] / 10) ** 2)
        few = Groups(siblings.value[kept], variance, starts)
        node, path_cost = self.node[kept], self.path_cost[kept]
        return replace(self, siblings=few, depth=self.depth[chosen], node=node, path_cost=path_cost)

    def by_depth(self, within2: float) -> Groups:
        """Return the families' means as noisy readings, grouped by depth."""
        return by_depth(self.siblings, self.depth, within2)

    @cached_property
    def spreads(self) -> Spreads:
        """The fitted spreads."""
        return fitted_spreads(self.siblings, self.depth, self.scales, 0.0, 0.0)


def chance_of_any_below(families: Families, limit: Floats, rng: np.random.Generator) -> float:
    """Return the posterior probability that some true cost to go is under its `limit`.

    Nodes are independent given the spreads and their families' means, so those are drawn.
    """
    from scipy.special import log_ndtr

    siblings, chances = families.siblings, []
    rounds = int(np.clip(2e6 / len(limit), 4, 200))
    limit = limit + families.offset
    near = np.flatnonzero(limit > -np.inf)
    family = siblings.group[near]
    within2 = draw_spread2(siblings, families.scales[0], rounds, rng)
    typical = families.by_depth(float(np.median(within2)))
    between2 = draw_spread2(typical, families.scales[1], rounds, rng)
    for inside, across in zip(within2, between2, strict=True):
        means = families.by_depth(inside)
        centre, unsure = means.means(across)
        above = means.each(rng.normal(centre, np.sqrt(unsure)))
        centre, unsure = toward(means.value, means.variance, above, 0.0, across)
        above = rng.normal(centre, np.sqrt(unsure))[family]
        centre, unsure = toward(siblings.value[near], siblings.variance[near], above, 0.0, inside)
        margin = (centre - limit[near]) / np.sqrt(unsure + 1e-30 * inside)
        chances.append(-math.expm1(log_ndtr(margin[margin < 8]).sum()))
    return abs(float(np.mean(chances)))
