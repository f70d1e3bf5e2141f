"""PAO as Greiner and Orponen give it (Figure 3): gather statistics, then optimise for them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.bounds.sizes import achievable_epsilon, counts_along, sample_size
from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.inference.dependence import dependence_evidence
from bayespao.inference.priors import known_rates
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.learning.paper_gather import Counters, label_in_full, learn_while_doing
from bayespao.learning.paper_oracle import Oracle
from bayespao.learning.paper_regret import anytime_bound, joint_bound, optimiser_gap
from bayespao.learning.paper_strategies import full_labelling
from bayespao.learning.plan import Plan, make_plan
from bayespao.progress import progress_bar
from bayespao.seeds import fixed_seed
from bayespao.strategy.optimize import optimize
from bayespao.strategy.stepper import Checks, require_checks
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.reach import cost_floor, remainders_of
from bayespao.structure.structure import Structure
from bayespao.structure.ways import Ways, find_ways

MAX_COUNTER = 2**62
# A run of Figure 4 that finishes errs with probability at most 3δ/4, as docs/bounds.md proves.
_SHARE_FOR_STOPPING = 1 / 4


def paper_pao(
    structure: DecisionStructure,
    items: Iterable[Any] | pd.DataFrame,
    checks: Checks | None,
    goal: Goal,
    *,
    method: str,
    max_items: int | None = None,
    max_cost: float | None = None,
    random_seed: int | np.random.Generator | None = 0,
    progressbar: bool = False,
) -> Plan:
    """Run Figure 3, with Figure 4's GS (`method="paper"`) or section 3.2's ("paper-oracle").

    `bayespao.pao` describes the arguments. The plan's `counters` hold, for each experiment, m(e)
    at the start (``m0``) and at the end (``m``), ``tot``, ``suc`` and the estimate ``p_hat``.
    """
    goal, seed = replace(goal, independent=True), fixed_seed(random_seed)
    task = _Task(structure, find_ways(structure), goal, in_full=method == "paper-oracle")
    m0 = task.m0
    if checks is not None:
        require_checks(structure.experiments, checks)
    lesson = full_labelling(structure, task.ways, stored=checks is None) if task.in_full else None
    oracle = Oracle(
        structure,
        items,
        checks,
        max_items=math.inf if max_items is None else max_items,
        last_start=math.inf if max_cost is None else max_cost - task.dearest_item,
        rng=np.random.default_rng(seed),
    )
    with progress_bar("Attempts", total=m0.sum(dtype=float), show=progressbar) as show:
        if lesson:
            m = label_in_full(oracle, lesson, m0, show)
        else:
            m = learn_while_doing(oracle, task.ways, m0, show)
    frequencies = np.where(oracle.tot > 0, oracle.suc / oracle.tot.clip(1), 0.5)
    p_hat = np.where(np.isnan(task.known), frequencies, task.known)
    counters = pd.DataFrame(
        {"m0": m0, "m": m, "tot": oracle.tot, "suc": oracle.suc, "p_hat": p_hat},
        pd.Index(structure.experiments, name="experiment"),
    )
    assessment = _assess(task, oracle, counters, seed)
    plan = make_plan(
        assessment, oracle.tally.counts(), goal, spent=oracle.spent, method=method, random_seed=seed
    )
    return replace(plan, n_items=oracle.n_items, counters=counters)


@dataclass(frozen=True)
class _Task:
    """A PAO problem instance (section 3.1), with all that is fixed before the first item."""

    structure: DecisionStructure
    ways: Ways
    goal: Goal
    in_full: bool

    @cached_property
    def epsilon(self) -> float:
        """ε. A relative one is taken of the cheapest verdict, as the expected cost is not known."""
        epsilon = self.goal.epsilon or self.goal.tolerance(cost_floor(self.structure))
        if not epsilon:
            raise BayesPAOError(
                "The paper's methods fix ε before they start, and a verdict here can cost nothing, "
                "so rel_epsilon does not say what ε is. Give epsilon, in units of cost."
            )
        return epsilon

    @cached_property
    def known(self) -> NDArray[np.float64]:
        """The rates that need no estimate, and NaN for the others."""
        return known_rates(tuple(self.structure.experiments), self.goal.known)

    @cached_property
    def remainders(self) -> dict[str, float]:
        """D(e)."""
        return remainders_of(self.structure, self.ways)

    @cached_property
    def dearest_item(self) -> float:
        """The most that one item can cost."""
        return self.structure.cost(()) + max(self.remainders.values())

    @cached_property
    def m0(self) -> Counters:
        """The attempts needed of each experiment: equation 1, or equations 5 and 6."""
        target = {"epsilon": self.epsilon, "delta": self.goal.delta}
        if self.in_full:
            needed = [sample_size(self.structure, **target, method="paper")]
        else:
            needed = list(counts_along(self.structure, self.ways, **target).values())
        if max(needed) > MAX_COUNTER:
            raise TooLargeError(
                f"At ε = {self.epsilon:g} the paper needs {max(needed):.3g} items. Give a larger "
                "epsilon, or use method='adaptive'."
            )
        return np.where(np.isnan(self.known), needed, 0)


def _assess(task: _Task, oracle: Oracle, counters: pd.DataFrame, seed: int) -> Assessment:
    """Optimise for the estimates, and bound the regret of the result."""
    goal, counts = task.goal, oracle.tally.counts()
    p_hat = dict(zip(counters.index, counters["p_hat"], strict=True))
    strategy = optimize(task.structure, p_hat)
    bound, reason = _sampling_bound(task, oracle, counters)
    if not strategy.is_optimal:
        gap = optimiser_gap(strategy, p_hat, strategy.lower_bound)
        bound += gap
        reason += f" The strategy is not proved optimal for the estimates, which adds {gap:.3g}."

    evidence = dependence_evidence(counts)
    rejected = evidence.log_evalue >= -math.log(goal.delta)
    if rejected:
        most = max(task.remainders.values())
        free = joint_bound(strategy, counts, most, goal.delta) if task.in_full else math.inf
        bound = max(bound, free)
        reason = (
            f"The paper assumes independent experiments, and the data reject that: "
            f"{evidence.description}. The bound is one that does without it; "
            "method='adaptive' never assumes it."
        )
    if (trivial := trivial_bound(strategy)) < bound:
        bound = trivial
        reason += " No strategy could save more than the bound given, whatever the data."
    population = goal.population(task.structure, counts, independent=not rejected, random_seed=seed)
    epsilon = goal.tolerance(strategy.expected_cost(population.mixture))
    return Assessment(strategy, bound, max(epsilon, task.epsilon), reason, population)


def _sampling_bound(task: _Task, oracle: Oracle, counters: pd.DataFrame) -> tuple[float, str]:
    """Return the bound for independent experiments and an exact optimiser, and its grounds."""
    structure, delta, size = task.structure, task.goal.delta, int(task.m0.max())
    # Where items differ in cost, a budget makes their number depend on their outcomes.
    one_price = isinstance(structure, Structure) and not structure.requires
    within_budget = (min(size, oracle.max_items) - 1) * task.dearest_item <= oracle.last_start
    fixed_size = task.in_full and (one_price or within_budget)
    if not oracle.stopped and (fixed_size or not task.in_full):
        theorem = "Corollary 1" if task.in_full else "Theorem 1"
        return task.epsilon, f"By {theorem} of Greiner and Orponen, for independent experiments."

    if fixed_size and oracle.n_items:
        bound = achievable_epsilon(structure, n_items=oracle.n_items, delta=delta, method="paper")
    else:
        trials = np.where(np.isnan(task.known), oracle.tot, math.inf)
        share = 1 if task.in_full else _SHARE_FOR_STOPPING
        p_hat = counters["p_hat"].to_numpy()
        bound = anytime_bound(task.remainders, task.ways, p_hat, trials, share * delta)
    if not oracle.stopped:
        return bound, "By Lemma 1, for independent experiments, allowing for a stop at max_cost."
    return bound, (
        f"Stopped after {oracle.n_items:,} items, as {oracle.stopped}; the paper needs at least "
        f"{counters['m'].max():,} more. The bound is Lemma 1's for the trials made, and assumes "
        "independent experiments. method='adaptive' needs far fewer items."
    )
