"""Proving a bound for many independent experiments: follow up where the box is most to blame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.population import Population
from bayespao.inference.priors import known_rates
from bayespao.learning.certificates.box import Trials
from bayespao.learning.certificates.claims import Choice
from bayespao.learning.certificates.intervals import Bounded, bound_over
from bayespao.learning.course import Lesson
from bayespao.learning.goal import Goal
from bayespao.strategy.strategy import Strategy
from bayespao.structure.progress import Progress
from bayespao.structure.structure import Structure

_EFFORT = 0.1
# Follow-ups may cost this many times what the verdict does.
_BUDGET = 2.0
# After the first of these many items, it is hopeless if the second would not do either.
_PATIENCE, _TOO_MANY = 5000, 5_000_000


@dataclass(frozen=True)
class Targets:
    """Follows up with these experiments, in order, where they may run."""

    experiments: tuple[int, ...]

    def __call__(self, progress: Progress) -> int | None:
        """Return the next experiment, or None."""
        unseen = (e for e in self.experiments if progress.outcomes[e] is None)
        return next((e for e in unseen if progress.may_run(e)), None)


class Aiming:
    """The prover for more than 12 independent experiments.

    Each look sets, for every experiment, the share of the next items on which it is followed up.
    """

    is_slow = False

    def __init__(self, structure: Structure, goal: Goal, trials: Trials) -> None:
        self._structure, self._goal, self._trials = structure, goal, trials
        self._known = known_rates(structure.experiments, goal.known)
        self._shares = np.zeros(len(structure.experiments))
        self._issued = self._n_items = 0
        self._strategy: Strategy
        self._bound, self.hopeless = math.inf, False

    @classmethod
    def start(cls, structure: Structure, goal: Goal, epsilon: float, random_seed: int) -> Self:
        """Return the prover before any item."""
        prover = cls(structure, goal, Trials(*np.zeros((3, len(structure.experiments)), np.int64)))
        prover.look()
        return prover

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        self._issued += 1
        phases = self._issued * self._shares + np.arange(len(self._shares)) * 0.618
        structure, (due,) = self._structure, np.nonzero(phases % 1 < self._shares)
        names = structure.prerequisites_first([structure.experiments[e] for e in due])
        return Lesson(self._strategy, Targets(tuple(structure.index[name] for name in names)))

    def add(self, row: NDArray[np.int8], lost: Sequence[int]) -> None:
        """Take in an item."""
        self._trials.add(row, lost)
        self._n_items += 1

    def look(self) -> float:
        """Aim the next items, and return a margin that is 0 when the bound is ε."""
        found = self._bounded()
        epsilon, gap = self._goal.tolerance(found.cost), found.cost - found.strategy.lower_bound
        ratio = found.bound / epsilon if epsilon else math.inf
        self._strategy, self._bound, self._shares = found.strategy, found.bound, self._aim(found)
        far = gap > epsilon or ratio > math.sqrt(_TOO_MANY / max(self._n_items, 1))
        self.hopeless = far and self._n_items >= _PATIENCE
        return -10 * math.log(ratio) if found.bound else math.inf

    def rough_bound(self) -> float:
        """Return the bound at the last look."""
        return self._bound

    def choose(self, population: Population) -> Choice:
        """Return the strategy to use."""
        found = self._bounded()
        epsilon = self._goal.tolerance(found.strategy.expected_cost(population.mixture))
        return Choice(found.strategy, found.bound, epsilon, found.remark)

    def _bounded(self) -> Bounded:
        box = self._trials.box(self._known, self._goal.delta)
        return bound_over(self._structure, box, self._trials.estimate(self._known), _EFFORT)

    def _aim(self, found: Bounded) -> NDArray[np.float64]:
        """Spend the budget where a trial takes most off the bound for its price."""
        start, trials = self._structure.start(), np.sum(self._trials, axis=0) + 4.0
        prices = np.array([start.price(e) for e in range(len(trials))])
        worth = found.blame / trials / np.maximum(prices, 1e-9 * prices.max() + 1e-300)
        # No more than a third as many trials again, before the next look can reconsider.
        wanted = np.minimum(trials / (0.5 * self._n_items + 4), 1.0) * (worth > 0)
        order, shares = np.argsort(-worth), np.zeros(len(trials))
        before = np.cumulative_sum((wanted * prices)[order][:-1], include_initial=True)
        shares[order] = wanted[order] * (before <= _BUDGET * found.cost)
        return shares

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the prover."""
        return {
            "trials": self._trials._asdict(),
            "strategy": self._strategy.to_record(),
            "shares": self._shares,
            "issued": self._issued,
            "n_items": self._n_items,
            "hopeless": bool(self.hopeless),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure, goal: Goal) -> Self:
        """Resume the prover that `to_record` described."""
        trials = Trials(**{key: np.array(x) for key, x in record["trials"].items()})
        prover = cls(structure, goal, trials)
        prover._strategy = Strategy.from_record(record["strategy"], structure)
        prover._shares, prover.hopeless = record["shares"], record["hopeless"]
        prover._issued, prover._n_items = record["issued"], record["n_items"]
        return prover
