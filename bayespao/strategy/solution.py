"""What every optimiser takes and returns."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.table import Table
from bayespao.structure.structure import Structure

type Floats = NDArray[np.float64]

# An impossible outcome keeps a chance too small to change a cost, so that ratios stay finite and
# the choices made after it are still sensible.
LEAST_CHANCE = 1e-18


class NotApplicable(BayesPAOError):
    """The problem is outside an optimiser's class. The message says what the class needs."""


class Solution(NamedTuple):
    """A strategy as plain data, and a proved floor on the optimum, which it meets if optimal."""

    table: Table
    lower_bound: float
    is_optimal: bool = True
    order: NDArray[np.int32] | None = None


@dataclass(frozen=True)
class Problem:
    """A structure and a distribution of outcomes.

    Attributes
    ----------
    effort
        Multiplies the work that searches may do.
    relaxed
        Whether an optimiser may split shared set-ups and drop preconditions to fit its class. Only
        the solution's lower bound then holds.
    """

    structure: Structure
    mixture: Mixture
    effort: float = 1.0
    relaxed: bool = False

    def of_class(self, rates: Floats) -> Self:
        """Return the problem of independent experiments with these rates."""
        one_class = Mixture.independent(self.mixture.experiments, rates.clip(0, 1))
        return replace(self, mixture=one_class)

    @cached_property
    def chances(self) -> Floats:
        """The chance of each experiment's literals, if independent: passing, then failing."""
        rates = self.mixture.rates[self.mixture.weights > 0]
        if (rates != rates[0]).any():
            raise NotApplicable("independent experiments, not a mixture")
        return np.column_stack([rates[0], 1 - rates[0]]).ravel().clip(LEAST_CHANCE)

    @cached_property
    def prices(self) -> Floats:
        """The price of each experiment, if none that can matter shares a set-up with another."""
        prices, shared = spread_prices(self.structure)
        if shared and not self.relaxed:
            raise NotApplicable("experiments that share no set-up")
        return prices


def spread_prices(structure: Structure) -> tuple[Floats, bool]:
    """Return prices that split each set-up among its users that matter, and if any has several.

    No set of those experiments costs more at these prices than it really does.
    """
    prices, uses = np.array(structure.prices), structure.circuit.uses
    if not structure.setups:
        return prices, False
    users = [(x, s) for x, setups in enumerate(structure.setups_of) if uses[x] for s in setups]
    count = Counter(setup for _, setup in users)
    for experiment, setup in users:
        prices[experiment] += structure.setup_prices[setup] / count[setup]
    return prices, any(k > 1 and structure.setup_prices[s] > 0 for s, k in count.items())
