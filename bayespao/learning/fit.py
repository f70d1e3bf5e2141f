"""Learning from a log."""

from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np

from bayespao.arguments import shown
from bayespao.errors import BayesPAOError
from bayespao.inference.population import Population
from bayespao.inference.priors import PriorsLike, known_rates
from bayespao.learning.certificates.assessing import assessed, unproved
from bayespao.learning.certificates.box import Trials
from bayespao.learning.certificates.claims import Choice
from bayespao.learning.certificates.corners import corners_of, useful_rivals
from bayespao.learning.certificates.intervals import bound_over
from bayespao.learning.certificates.objections import false_objection_rate, objection
from bayespao.learning.certificates.rivals import MAX_EXPERIMENTS, rivals_of
from bayespao.learning.certificates.splits import certify_log
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal
from bayespao.learning.plan import Plan, make_plan
from bayespao.logs.counts import Counts
from bayespao.logs.reduce import count_log
from bayespao.progress import progress_bar
from bayespao.seeds import fixed_seed
from bayespao.strategy.lattice import lattice_of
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
    """Find the cheapest way to decide items like those of a log, with a bound on its regret.

    Parameters
    ----------
    structure
        What to decide.
    log
        A DataFrame or a path: a row an item, a column an experiment, missing where it was not run.
    epsilon, rel_epsilon
        The regret to certify, in units of cost; without it, this share of the expected cost.
    delta
        The most chance, over logs, that the regret is above the bound.
    independent
        Your statement that the experiments are independent. The bound then uses every outcome that
        was logged, however few of them a row has. If the log rejects it, the plan does without.
    priors, known
        Beta priors, and probabilities that need no learning, by name. Priors steer the choice of
        strategy and never enter the bound; `known` enters it only with `independent`.
    random_seed
        Fixes the random splits of the log. Trying seeds until one certifies voids the guarantee.
    **options
        Those of `read_log`, and `half_life`, in items, to discount old rows in the estimates.

    Examples
    --------
    >>> from bayespao import simulate
    >>> either = Structure("a | b", costs={"a": 4, "b": 1})
    >>> plan = fit(either, simulate(either, {"a": 0.2, "b": 0.5}, 300, random_seed=0))
    >>> plan.certified, plan.strategy.next({})
    (True, 'b')
    """
    if not isinstance(structure, Structure):
        raise BayesPAOError(f"structure is {shown(structure)}; give a bp.Structure, then the log.")
    for name in options:
        for meant in get_close_matches(name, [field.name for field in fields(Goal)], 1, 0.8):
            raise BayesPAOError(f"There is no option {name!r}; did you mean {meant!r}?")
    aims: dict[str, Any] = {"epsilon": epsilon, "rel_epsilon": rel_epsilon, "delta": delta}
    goal = Goal(**aims, independent=independent, priors=priors, known=known)
    seed = fixed_seed(random_seed)
    counts = count_log(structure, log, progressbar=progressbar, **options)
    with progress_bar("Certifying", show=progressbar):
        assessment = _assess(structure, counts, goal, seed)
    spent = float(counts.totals @ structure.spent(counts.patterns))
    spent *= counts.n_logged / max(counts.n_items, 1)
    return make_plan(assessment, counts, goal, spent=spent, method="log", random_seed=seed)


def _assess(structure: Structure, counts: Counts, goal: Goal, seed: int) -> Assessment:
    raised = objection(counts, goal)
    goal = goal.unassuming() if raised else goal
    population = goal.population(structure, counts, weights=counts.weights, random_seed=seed)
    small = len(structure.experiments) <= MAX_EXPERIMENTS
    if structure.start().verdict is not None or not (small or goal.independent):
        return unproved(population, goal, raised)
    if goal.independent:
        choice = _under_independence(population, goal, seed)
    else:
        choice = certify_log(population, rivals_of(lattice_of(structure)), goal, seed)
    return assessed(choice, population, goal, raised)


def _under_independence(population: Population, goal: Goal, seed: int) -> Choice:
    structure, rates = population.structure, population.mixture.rates[0]
    trials, known = Trials.of(population.counts), known_rates(structure.experiments, goal.known)
    delta = goal.delta - false_objection_rate(goal.delta)
    if len(structure.experiments) > MAX_EXPERIMENTS:
        found = bound_over(structure, trials.box(known, delta), rates)
        return Choice(found.strategy, found.bound, goal.tolerance(found.cost), found.remark)
    # Betting is the quicker on whole rows, and only the box can use a short-circuit log.
    rivals = useful_rivals(lattice_of(structure))
    corners = corners_of(rivals, trials.box(known, delta / 2), rates)
    return certify_log(population, rivals, replace(goal, delta=delta / 2), seed, corners)
