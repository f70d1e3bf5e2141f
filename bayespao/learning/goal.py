"""What the user asks to have proved, and what can be said with no data at all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from bayespao.arguments import number, one_of
from bayespao.inference.population import Population, fit_population
from bayespao.inference.priors import Priors, PriorsLike, as_priors
from bayespao.logs.counts import Counts
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure


@dataclass(frozen=True, kw_only=True)
class Goal:
    """A regret of at most ε with confidence 1 − δ, and what may be assumed on the way.

    Attributes
    ----------
    epsilon, rel_epsilon
        ε in units of cost; without it, ε is `rel_epsilon` times the expected cost.
    independent
        The user's statement that experiments are independent.
    priors
        They steer the choice of strategy, and never enter the guarantee.
    known
        Success probabilities that need no learning.
    """

    epsilon: float | None = None
    rel_epsilon: float = 0.05
    delta: float = 0.05
    independent: bool = False
    priors: PriorsLike = None
    known: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        epsilon = self.epsilon
        checked = {
            "epsilon": None if epsilon is None else number("epsilon", epsilon, strict=True),
            "rel_epsilon": number("rel_epsilon", self.rel_epsilon, strict=True),
            "delta": number("delta", self.delta, high=1, strict=True),
            "independent": bool(one_of("independent", self.independent, (False, True))),
            "priors": as_priors(self.priors),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def tolerance(self, expected_cost: float) -> float:
        """Return ε for a strategy of this expected cost."""
        return self.rel_epsilon * expected_cost if self.epsilon is None else self.epsilon

    def population(self, structure: Any, counts: Counts, **options: Any) -> Population:
        """Fit the model of outcomes under the goal's assumptions, or others given in `options`."""
        assumed = {name: getattr(self, name) for name in ("independent", "priors", "known")}
        return fit_population(structure, counts, **assumed | options)

    def unassuming(self) -> Self:
        """Return the goal without the user's statements about the outcomes."""
        return replace(self, independent=False, known=None)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds the goal."""
        known = {name: float(p) for name, p in (self.known or {}).items()}
        return vars(self) | {"priors": as_priors(self.priors).to_record(), "known": known}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild the goal that `to_record` described."""
        rebuilt: dict[str, Any] = {"priors": Priors.from_record(record["priors"])}
        return cls(**record | rebuilt)


def trivial_bound(strategy: Strategy) -> float:
    """Return a bound on regret that needs no data: its dearest path less the cheapest start."""
    structure = strategy.structure
    least = 0.0
    if isinstance(structure, Structure):
        start = structure.start()
        if start.verdict is not None:
            return 0.0
        least = min(start.price(i) for i in structure.index.values() if start.may_run(i))
        if strategy.order is not None:
            return structure.total_cost - least
    _, children, costs = (part.tolist() for part in strategy.table)
    dearest: dict[int, float] = {}
    for node in reversed(range(len(children))):
        steps = zip(children[node], costs[node], strict=True)
        dearest[node] = max(cost + dearest.get(child, 0.0) for child, cost in steps)
    return dearest.get(0, 0.0) - least
