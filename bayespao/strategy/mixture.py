"""Joint distributions of outcomes, as mixtures of independent ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import as_rates


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Summary):
    """Classes of items, within each of which the experiments are independent.

    Every joint distribution has this form. Independent experiments are one class; the rows of a
    complete log are classes with rates of 0 and 1; posterior draws are classes of equal weight.

    Attributes
    ----------
    experiments
        The names of the columns of `rates`.
    weights
        The share of items in each class; they are scaled to sum to 1.
    rates
        Each experiment's chance of passing in each class, given that it may run.
    """

    experiments: tuple[str, ...]
    weights: NDArray[np.float64]
    rates: NDArray[np.float64]

    def __post_init__(self) -> None:
        weights, rates = np.asarray(self.weights, float), np.array(self.rates, float, order="C")
        if weights.ndim != 1 or rates.shape != (len(weights), len(self.experiments)):
            raise BayesPAOError(
                f"rates has shape {rates.shape}; give a row for each of the {weights.size} weights "
                f"and a column for each of the {len(self.experiments)} experiments."
            )
        if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise BayesPAOError(f"weights are {weights}; give finite shares of at least 0.")
        for row, column in np.argwhere(~((rates >= 0) & (rates <= 1)))[:1]:
            name, rate = self.experiments[column], rates[row, column]
            raise BayesPAOError(f"A rate of {name!r} is {rate}; give a number between 0 and 1.")
        object.__setattr__(self, "experiments", tuple(self.experiments))
        object.__setattr__(self, "weights", weights / weights.sum())
        object.__setattr__(self, "rates", rates)

    @classmethod
    def independent(cls, experiments: tuple[str, ...], rates: NDArray[np.float64]) -> Self:
        """Return the mixture of one class, with a rate for each experiment."""
        return cls(experiments, np.ones(1), rates[None])

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds the mixture."""
        return {"experiments": list(self.experiments), "weights": self.weights, "rates": self.rates}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild the mixture that `to_record` described."""
        return cls(**record)

    def facts(self) -> dict[str, str]:
        """Return the number of classes and the first few mean rates."""
        means = zip(self.experiments[:20], self.weights @ self.rates, strict=False)
        return {
            "classes": f"{len(self.weights):,}",
            "mean rates": ", ".join(f"{name} {rate:.3g}" for name, rate in means),
        }


def as_mixture(structure: DecisionStructure, p: Mapping[str, float] | Mixture) -> Mixture:
    """Return independent rates or a mixture as a mixture in the order of the experiments."""
    names = tuple(structure.experiments)
    if not isinstance(p, Mixture):
        return Mixture.independent(names, as_rates(structure, p))
    if p.experiments == names:
        return p
    if sorted(p.experiments) != sorted(names):
        odd = sorted(set(p.experiments) ^ set(names))
        raise BayesPAOError(f"The mixture and the structure differ in the experiments {odd}.")
    return Mixture(names, p.weights, p.rates[:, [p.experiments.index(name) for name in names]])
