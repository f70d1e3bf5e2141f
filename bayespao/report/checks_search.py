"""Checks of a search's model against what the search saw.

The search chose which nodes to expand by their estimates. That skews the raw errors of those nodes,
but not their errors about the posterior, which has already allowed for the estimates.
"""

import math

import numpy as np
from scipy import special

from bayespao.inference.heuristic_spread import Floats, Integers, freedom
from bayespao.inference.shrinkage import half_width
from bayespao.report.checks import Check, convergence_checks, graded, unanswerable
from bayespao.search.result import SearchResult

FEWEST = 5
RARE = 1e-3
"""A check fires on evidence that a sound model would give less often than this."""

_NO_TRUTH = f"The search revealed the true cost to go of fewer than {FEWEST} noisy nodes."
_SEARCH_LONGER = "Search with a higher z, or fit an error model to solved instances and check that."


def search_checks(result: SearchResult) -> list[Check]:
    """Return the checks of a search's posterior, and of its heuristic."""
    checks = convergence_checks(result.idata, ["within", "between", "depth_mean"])
    if result.families.siblings.variance.any():
        own = check_shrinkage, check_collapse, check_calibration, check_normality, check_bias
        return [*checks, *(check(result) for check in own)]
    why = "No estimate has noise, so nothing was shrunk."
    names = "shrinkage", "collapse", "calibration", "normality"
    return [*checks, *(unanswerable(name, why) for name in names), check_admissible(result)]


def check_shrinkage(result: SearchResult) -> Check:
    """Check that the shrunk estimates are no further from the truth than the raw ones."""
    nodes, known = result.nodes, _revealed(result)
    if result.method == "conventional":
        return unanswerable("shrinkage", "The conventional method shrinks nothing.")
    if len(known) < FEWEST:
        siblings = result.families.siblings
        factor = np.mean(siblings.variance / (siblings.variance + result.families.spreads.within2))
        why = f"An estimate takes {factor:.0%} of its value from its relatives. {_NO_TRUTH}"
        return unanswerable("shrinkage", why, _SEARCH_LONGER)
    shrunk, raw = ((x - nodes.true_to_go)[known] ** 2 for x in (result.beliefs[0], nodes.estimate))
    harm = shrunk - raw
    return graded(
        "shrinkage",
        shrunk.sum() / raw.sum() if raw.any() else math.inf if shrunk.any() else 1.0,
        f"The squared error after shrinkage over that before, on {len(known):,} nodes whose cost "
        "to go was revealed; it should be under 1.",
        "The heuristic is better than its noise says. Lower noise, or leave it out.",
        warn=bool(harm.mean() > 3 * harm.std(ddof=1) / math.sqrt(len(harm))),
        fail=False,
    )


def check_collapse(result: SearchResult) -> Check:
    """Check that the fitted prior leaves siblings some room to differ."""
    siblings = result.families.siblings
    noisy = siblings.variance > 0
    if result.method == "paper":
        sd = result.beliefs[1][result.families.node]
        share = float(np.mean(siblings.sum((noisy & (sd == 0)).astype(float)) > 0))
        finding = "The share of families whose fitted prior has no spread, and so no uncertainty."
        remedy = 'The search stops early on such families. Use method="pooled".'
        return graded("collapse", share, finding, remedy, warn=share > 0.05, fail=share > 0.25)
    count = siblings.sum(noisy.astype(float))
    if (spare := float(np.maximum(count - 1, 0).sum())) < FEWEST:
        return unanswerable("collapse", "Too few nodes have siblings.")
    weight = noisy / np.where(noisy, siblings.variance, 1)
    centre = siblings.sum(weight * siblings.deviation) / np.where(count, siblings.sum(weight), 1)
    ratio = weight @ (siblings.deviation - siblings.each(centre)) ** 2 / spare
    rare = special.chdtr(spare, ratio * spare) < RARE
    return graded(
        "collapse",
        ratio,
        "The variance among siblings over their noise variance. Well under 1, the prior collapses "
        "and siblings cannot be told apart.",
        "The noise is overstated, or siblings share their errors. Lower noise.",
        warn=rare and ratio < 0.9,
        fail=rare and ratio < 0.5,
    )


def check_calibration(result: SearchResult) -> Check:
    """Check how often the method's 90% intervals hold the costs to go that were revealed."""
    known = _revealed(result)
    if len(known) < FEWEST:
        return unanswerable("calibration", _NO_TRUTH, _SEARCH_LONGER)
    mean, sd = result.beliefs
    held = np.abs(mean - result.nodes.true_to_go)[known] <= half_width(0.9) * sd[known]
    # The nodes of one search share the errors of its fitted spreads, hence the allowance.
    warn, fail = (bool(special.bdtr(held.sum(), len(held), rate) < RARE) for rate in (0.7, 0.4))
    finding = f"The share of {len(known):,} revealed costs to go within their 90% intervals."
    remedy = "The search is too sure of itself. See the checks of bias and collapse, or raise z."
    return graded("calibration", held.mean(), finding, remedy, warn=warn, fail=fail)


def check_normality(result: SearchResult) -> Check:
    """Check the shape of the estimates' scatter about their families' means."""
    from scipy import stats

    siblings, within2 = result.families.siblings, result.families.spreads.within2
    centre, unsure = siblings.means(within2)
    paired = siblings.each(siblings.sizes > 1)
    scatter = (siblings.variance + within2 - siblings.each(unsure))[paired]
    residual = (siblings.value - siblings.each(centre))[paired] / np.sqrt(scatter + 1e-12 * within2)
    if freedom(siblings) < 30 or residual.std() < 1e-6:
        return unanswerable("normality", "Fewer than 30 estimates differ from a sibling's.")
    skew, kurtosis = stats.skew(residual), stats.kurtosis(residual)
    rare = stats.normaltest(residual).pvalue ** (freedom(siblings) / len(residual)) < RARE
    remedy = "Wild estimates inflate the spread. Use a median of repeats, or give noise by state."
    return graded(
        "normality",
        kurtosis,
        f"The excess kurtosis of estimates within families; their skewness is {skew:.2f}. Both "
        "are 0 for Normal errors.",
        remedy if kurtosis > 0 else "Light tails do the search little harm; intervals are rough.",
        warn=rare and (abs(skew) > 0.5 or abs(kurtosis) > 0.75),
        fail=False,
    )


def check_bias(result: SearchResult) -> Check:
    """Check the pooled estimates against revealed costs to go, and along the solution."""
    nodes, families = result.nodes, result.families
    scored, levels = result.scored(pooled=True)
    mean, sd = scored["mean"], scored["sd"]
    error, noise = mean - nodes.revealed_to_go(result.goal), np.sqrt(nodes.variance)
    trials: list[tuple[Floats, float, str]] = []
    if len(known := _revealed(result)) >= FEWEST:
        shared = scored["loading"][known] ** 2 / levels["precision"][nodes.depth[known]]
        spread2 = max(error[known].var(ddof=1), np.mean(sd[known] ** 2))
        allowed = 3.5 * math.sqrt(spread2 / len(known) + shared.mean()) + 0.02 * noise[known].mean()
        trials.append((error[known], float(allowed), "nodes whose cost to go was revealed"))
    path = np.zeros(0, int) if result.goal is None else nodes.lineage(result.goal)
    if len(path := np.intersect1d(path, families.node[families.siblings.variance > 0])):
        # A solution's nodes were picked for their outcome, so only a gross bias shows on them.
        allowed = noise[path].mean() * (0.5 + 3.3 / math.sqrt(len(path)))
        trials.append((error[path], allowed, "nodes of the solution"))
    if not trials:
        return unanswerable("bias", "The search reached no goal.", "Raise its limits.")
    errors, bound, where = max(trials, key=lambda trial: abs(trial[0].mean()) / trial[1])
    bias = float(errors.mean())
    harm = "stops early on worse solutions" if bias > 0 else "expands more nodes than it needs"
    effect = f"The search {harm}" if result.beam_width is None else "Within a layer bias cancels"
    return graded(
        "bias",
        bias,
        f"The mean of estimate less truth over {len(errors):,} {where}; chance would explain up to "
        f"{bound:.3g} either way.",
        f"{effect}, and prob_better cannot be trusted. Pass bhs the error_model that "
        "bp.fit_error_model learns from solved instances.",
        warn=abs(bias) > bound,
        fail=abs(bias) > 2 * bound and result.beam_width is None,
    )


def check_admissible(result: SearchResult) -> Check:
    """Check that A*'s heuristic is nowhere seen to overestimate."""
    if result.goal is None:
        return unanswerable("bias", "The search reached no goal.")
    nodes = result.nodes
    excess = float(np.nanmax(nodes.estimate - nodes.revealed_to_go(result.goal)))
    return graded(
        "bias",
        excess,
        "The most by which an estimate exceeds a cost to go that the search revealed.",
        "The heuristic overestimates, so a cheaper path may exist. If it is noisy, give noise.",
        warn=excess > 1e-9 * result.cost,
        fail=False,
    )


def _revealed(result: SearchResult) -> Integers:
    """Return the noisy nodes whose true cost to go the search came to know."""
    nodes, fitted = result.nodes, result.fitted
    return fitted[np.isfinite(nodes.true_to_go[fitted]) & (nodes.variance[fitted] > 0)]
