"""What learning returns: a strategy, its guarantee, and the posterior behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.inference.population import Population
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal
from bayespao.logs.counts import Counts
from bayespao.seeds import fixed_seed
from bayespao.strategy.orders import written_order
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm
    import xarray as xr

    from bayespao.inference.decisions import Decisions

_NOT_PLAIN = ("strategy", "population", "counters", "supplied")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan(Summary):
    """A strategy, with what the data say about it.

    Attributes
    ----------
    strategy
        What to run.
    expected_cost
        Its estimated cost on new items.
    regret_bound
        With probability at least 1 − δ over the data, the strategy costs at most this much more
        than the best of all strategies.
    reason
        What the bound rests on; if it is above ε, why, and what would help.
    n_items, spent
        The items used, and the cost of the experiments run on them.
    population
        The model of outcomes behind `expected_cost`, with the counts that it was fitted to.
    history
        The bound at some earlier item counts, as (items, bound).
    counters
        For the paper's methods, Figure 4's counters by experiment.
    supplied
        The user's own model and posterior, where the plan was decided from them.
    """

    strategy: Strategy
    expected_cost: float
    regret_bound: float
    epsilon: float
    delta: float
    reason: str
    n_items: int
    spent: float
    population: Population
    method: str
    independent: bool
    random_seed: int
    history: Sequence[tuple[int, float]] = ()
    counters: "pd.DataFrame | None" = None
    supplied: "tuple[pm.Model | None, xr.DataTree | None] | None" = field(default=None)

    def __post_init__(self) -> None:
        if self.supplied and self.supplied[1] is not None:
            vars(self)["idata"] = self.supplied[1]

    @property
    def certified(self) -> bool:
        """Whether `regret_bound` is within ε."""
        return self.regret_bound <= self.epsilon

    @property
    def structure(self) -> Any:
        """The structure that the strategy decides."""
        return self.strategy.structure

    @property
    def counts(self) -> Counts:
        """The outcomes seen, as counts of patterns."""
        return self.population.counts

    @cached_property
    def written_order_cost(self) -> float:
        """The estimated cost of running the experiments in the order that the rule names them."""
        if not isinstance(self.structure, Structure):
            raise BayesPAOError("Only a bp.Structure has a written order; use expected_cost.")
        return float(written_order(self.structure).expected_cost(self.population.mixture))

    @property
    def saving(self) -> float:
        """The estimated cost an item saved over written order."""
        return self.written_order_cost - self.expected_cost

    @cached_property
    def model(self) -> "pm.Model":
        """The PyMC model of the outcomes, built on first use."""
        if self.supplied is None:
            from bayespao.inference.rate_models import population_model

            return population_model(self.population)
        if self.supplied[0] is None:
            raise BayesPAOError("This plan holds your posterior but not its model; use plan.idata.")
        return self.supplied[0]

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The posterior of ``p``, ``expected_cost``, ``saving`` and regret, drawn on first use."""
        from bayespao.inference.posterior import plan_posterior

        return plan_posterior(self.population, self.strategy, random_seed=self.random_seed)

    def decisions(self) -> "Decisions":
        """Return what the posterior says of cost, regret, saving and what to sample next."""
        from bayespao.inference.decisions import decisions

        return decisions(self.idata, self.strategy, self.epsilon)

    def facts(self) -> dict[str, str]:
        """Return the strategy, its cost and its guarantee, as plain text."""
        cost = f"{self.expected_cost:.4g}"
        if isinstance(self.structure, Structure) and self.written_order_cost > 0:
            change = -self.saving / self.written_order_cost
            cost += f" ({change:+.0%} on written order's {self.written_order_cost:.4g})"
        return {
            "expected cost": cost,
            "regret bound": f"{self.regret_bound:.3g} (ε = {self.epsilon:.3g}, δ = {self.delta:g})",
            "certified": f"{'yes' if self.certified else 'no'}. {self.reason}",
            "items": f"{self.n_items:,}, costing {self.spent:,.6g}",
            "model": self.population.name if self.supplied is None else "your own",
            "strategy": self.strategy.text(self.population.mixture),
        }

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds the plan."""
        if not isinstance(self.structure, Structure):
            raise BayesPAOError(
                f"Cannot save a plan for a {type(self.structure).__name__}, which is code; "
                "describe the problem as a bp.Structure."
            )
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _NOT_PLAIN} | {
            "structure": self.structure.to_record(),
            "strategy": self.strategy.to_record(),
            "population": self.population.to_record(),
            "counters": None if self.counters is None else self.counters.to_dict("tight"),
            "supplied": self.supplied is not None,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], model: "pm.Model | None" = None) -> Self:
        """Rebuild the plan that `to_record` described; `model` is the user's own, if it had one."""
        import pandas as pd

        structure, counters = Structure.from_record(record["structure"]), record["counters"]
        rebuilt: dict[str, Any] = {
            "strategy": Strategy.from_record(record["strategy"], structure),
            "population": Population.from_record(record["population"], structure),
            "history": tuple(map(tuple, record["history"])),
            "counters": counters and pd.DataFrame.from_dict(counters, "tight"),
            "supplied": (model, None) if record["supplied"] else None,
        }
        return cls(**{f.name: record[f.name] for f in fields(cls)} | rebuilt)


def make_plan(
    assessment: Assessment,
    counts: Counts,
    goal: Goal,
    *,
    spent: float,
    method: str,
    history: Sequence[tuple[int, float]] = (),
    counters: "pd.DataFrame | None" = None,
    random_seed: int | np.random.Generator | None = None,
) -> Plan:
    """Return the plan for an assessed strategy, with its cost estimated from `counts`."""
    strategy, population, seed = assessment.strategy, assessment.population, fixed_seed(random_seed)
    goal = goal if assessment.assumed else goal.unassuming()
    if population is None or population.counts.n_logged != counts.n_logged:
        population = goal.population(strategy.structure, counts, random_seed=seed)
    return Plan(
        strategy=strategy,
        expected_cost=float(strategy.expected_cost(population.mixture)),
        regret_bound=float(assessment.regret_bound),
        epsilon=float(assessment.epsilon),
        delta=goal.delta,
        reason=assessment.reason,
        n_items=counts.n_logged,
        spent=float(spent),
        population=population,
        method=method,
        independent=goal.independent,
        random_seed=seed,
        history=tuple(history),
        counters=counters,
    )
