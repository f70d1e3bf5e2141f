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
from typing import NamedTuple

import numpy as np

from bayespao.inference.heuristic_spread import (
    Floats,
    Groups,
    Integers,
    draw_spread2,
    fitted_spread2,
    run_starts,
)

MOST_MOVE = 4.0
"""No estimate is moved by more than this many of its own standard deviations."""

LEAD, LEAST_SCALE, MOST_DOUBT = 1.3, 1 / 40, 1.6
"""Chosen by simulation: the prior's scale over the lead of the cheapest step; its floor over the
noise; and the most that doubt of the spread adds to a variance, over the squared spread."""

DECISIVE = 5.0
"""The gain in log likelihood at which total costs are pooled in place of costs to go."""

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
    """

    siblings: Groups
    depth: Integers
    node: Integers
    path_cost: Floats
    totals: bool = False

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
        return cls(Groups(estimate, variance, starts), depth[starts], node, path_cost)

    @property
    def offset(self) -> Floats:
        """What has been added to each estimate."""
        return self.path_cost * self.totals

    def pooling(self, *, totals: bool) -> "Families":
        """Return the same families, as total costs or as costs to go."""
        if totals == self.totals:
            return self
        value = self.siblings.value + (1 if totals else -1) * self.path_cost
        return replace(self, siblings=replace(self.siblings, value=value), totals=totals)

    def likelier(self) -> "Families":
        """Return total costs if siblings are decisively more alike in them; else costs to go."""
        other = self.pooling(totals=True)
        own, total = (float(x.siblings.deviation @ x.siblings.deviation) for x in (self, other))
        floor = self.siblings.freedom * self.siblings.typical_variance
        gain = self.siblings.freedom * (own - total) / 2
        return other if gain > DECISIVE * max(own, floor) else self

    @cached_property
    def scales(self) -> tuple[float, float]:
        """The scales of the half-Cauchy priors on the spreads within and between families.

        A cost to go is a minimum over steps, and minima vary about as much as the cheapest of a
        family's steps differs from the next. If steps do not differ, the noise sets the scale.
        """
        noise = math.sqrt(self.siblings.typical_variance) or self.siblings.reach(0.0) or 1.0
        within = np.clip(LEAD * self._lead() or noise, noise * LEAST_SCALE, noise).item()
        return within, within * math.sqrt(max(len(self.depth), 1) / max(len(self.node), 1))

    def _lead(self) -> float:
        """Return the mean lead of a family's cheapest step over the next, or 0 for no siblings."""
        siblings = self.siblings
        ranked = self.path_cost[np.lexsort((self.path_cost, siblings.group))]
        several = siblings.sizes > 1
        first, third = siblings.starts[several], siblings.sizes[several] > 2
        # The third cheapest is steadier, and about half as far again.
        leads = (ranked[first + 1 + third] - ranked[first]) / (1 + third / 2)
        return float(leads.mean()) if len(leads) else 0.0

    @cached_property
    def levels(self) -> Integers:
        """The first family of each depth."""
        return run_starts(self.depth)

    @cached_property
    def level(self) -> Integers:
        """For each family, the position of its depth among the depths."""
        return self.depth[self.levels].searchsorted(self.depth)

    @cached_property
    def node_level(self) -> Integers:
        """For each estimate, the position of its depth among the depths."""
        return self.siblings.each(self.level)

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
        width = 10 * max(self.siblings.reach(self.scales[0]), means.reach(0.0))
        centred = means.freedom > 5 and between2 > 2 * means.typical_variance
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
        return Families(few, self.depth[chosen], self.node[kept], self.path_cost[kept], self.totals)

    def by_depth(self, within2: float) -> Groups:
        """Return the families' means as noisy readings, grouped by depth."""
        return Groups(*self.siblings.means(within2), self.levels)

    @cached_property
    def spreads(self) -> "Spreads":
        """The fitted spreads."""
        within2, doubt2 = fitted_spread2(self.siblings, self.scales[0])
        return Spreads(
            within2,
            fitted_spread2(self.by_depth(within2), self.scales[1])[0],
            min(doubt2, MOST_DOUBT * within2),
        )


class Spreads(NamedTuple):
    """The squared spreads within and between families, and the variance that their doubt adds."""

    within2: float
    between2: float
    doubt2: float = 0.0


@dataclass(frozen=True)
class Pooled:
    """The posterior for given spreads.

    Attributes
    ----------
    mean, variance
        Of the true value behind each estimate of `families`.
    level_mean, level_variance
        Of each depth's mean.
    loading
        How far each `mean` would move if its depth's mean were higher by 1.
    """

    families: Families
    mean: Floats
    variance: Floats
    level_mean: Floats
    level_variance: Floats
    loading: Floats

    def limited(self) -> tuple[Floats, Floats]:
        """Return the mean and sd of each cost to go, with the move from its estimate limited.

        An estimate that far from its siblings is not of their kind, and keeps its own noise.
        """
        value, noise = self.families.siblings.value, np.sqrt(self.families.siblings.variance)
        reach = MOST_MOVE * noise
        mean = np.minimum(np.maximum(self.mean, value - reach), value + reach)
        return mean - self.families.offset, np.where(mean == self.mean, self.variance**0.5, noise)


def toward[T: (float, Floats)](
    value: T, variance: T, centre: T, centre_variance: T | float, spread2: float | T
) -> tuple[T, T]:
    r"""Return the posterior mean and variance of a true value, given its uncertain centre.

    These are equations 7 to 9 of the report, plus :math:`B^2` times the centre's variance.
    """
    factor = variance / (variance + spread2)
    return value + factor * (centre - value), factor * (spread2 + factor * centre_variance)


def pool(families: Families, spreads: Spreads) -> Pooled:
    """Shrink each family toward its depth, and each estimate toward its family."""
    within2, between2, doubt2 = spreads
    siblings, means = families.siblings, families.by_depth(within2)
    level = means.means(between2)
    family = toward(
        means.value, means.variance, means.each(level[0]), means.each(level[1]), between2
    )
    mean, variance = toward(
        siblings.value,
        siblings.variance,
        siblings.each(family[0]),
        siblings.each(family[1]),
        within2,
    )
    factor = siblings.variance / (siblings.variance + within2)
    loading = factor * siblings.each(means.variance / (means.variance + between2))
    return Pooled(families, mean, variance + factor * doubt2, *level, loading)


def chance_of_any_below(families: Families, limit: Floats, rng: np.random.Generator) -> float:
    """Return the posterior probability that some true cost to go is under its `limit`.

    Nodes are independent given the spreads and their families' means, so those are drawn.
    """
    from scipy.special import log_ndtr

    siblings, chances = families.siblings, []
    rounds = int(np.clip(2e6 / len(limit), 4, 200))
    limit = limit + families.offset
    near = np.flatnonzero(limit > -np.inf)
    within2 = draw_spread2(siblings, families.scales[0], rounds, rng)
    typical = families.by_depth(float(np.median(within2)))
    between2 = draw_spread2(typical, families.scales[1], rounds, rng)
    for inside, across in zip(within2, between2, strict=True):
        means = families.by_depth(inside)
        centre, unsure = means.means(across)
        above = means.each(rng.normal(centre, np.sqrt(unsure)))
        centre, unsure = toward(means.value, means.variance, above, 0.0, across)
        above = rng.normal(centre, np.sqrt(unsure))[siblings.group[near]]
        centre, unsure = toward(siblings.value[near], siblings.variance[near], above, 0.0, inside)
        margin = (centre - limit[near]) / np.sqrt(unsure + 1e-30 * inside)
        chances.append(-math.expm1(log_ndtr(margin[margin < 8]).sum()))
    return abs(float(np.mean(chances)))
