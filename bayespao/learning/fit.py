"""Learning from a log."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayespao.errors import BayesPAOError
from bayespao.inference.population import Population
from bayespao.inference.priors import PriorsLike
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.learning.plan import Plan, fixed_seed, make_plan
from bayespao.learning.reasons import explain, out_of_reach
from bayespao.learning.rivals import MAX_EXPERIMENTS, rivals_of
from bayespao.learning.splits import certify_log
from bayespao.logs.reduce import count_log
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    from bayespao.logs.tables import Log


def fit(
    structure: Structure,
    log: "Log",
    *,
    epsilon: float | None = None,
    rel_epsilon: float = 0.05,
    delta: float = 0.05,
    independent: bool = False,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    random_seed: int | np.random.Generator | None = 0,
    progressbar: bool = False,
    **options: Any,
) -> Plan:
    """Find the cheapest way to decide items like those of a log, with a bound on its regret."""
    if not isinstance(structure, Structure):
        raise BayesPAOError(f"structure is {structure!r}; give a bp.Structure.")
    goal = Goal(
        epsilon=epsilon,
        rel_epsilon=rel_epsilon,
        delta=delta,
        independent=independent,
        priors=priors,
        known=known,
    )
    seed = fixed_seed(random_seed)
    counts = count_log(structure, log, **options)
    population = goal.population(structure, counts, weights=counts.weights, random_seed=seed)
    assessment = _assess(population, goal, seed)
    spent = (
        counts.totals @ structure.spent(counts.patterns) * counts.n_logged / max(counts.n_items, 1)
    )
    plan = make_plan(assessment, counts, goal, spent=spent, method="log", random_seed=seed)
    return replace(plan, n_items=counts.n_logged)


def _assess(population: Population, goal: Goal, seed: int) -> Assessment:
    structure, counts = population.structure, population.counts
    if len(structure.experiments) > MAX_EXPERIMENTS:
        strategy = optimize(structure, population.mixture)
        epsilon = goal.tolerance(strategy.expected_cost(population.mixture))
        return Assessment(
            strategy, trivial_bound(strategy), epsilon, out_of_reach(structure), population
        )
    strategy, bound, epsilon = certify_log(population, rivals_of(lattice_of(structure)), goal, seed)
    reason = explain(structure, counts, bound, epsilon, independent=False)
    return Assessment(strategy, bound, epsilon, reason, population)
