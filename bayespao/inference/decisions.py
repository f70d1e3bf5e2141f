"""What the posterior says about a strategy, and about what to learn next."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from bayespao.display import Summary
from bayespao.inference.draw_costs import rival_costs
from bayespao.inference.draws import classes_of
from bayespao.inference.sample import Floats
from bayespao.strategy.strategy import Strategy

PROBABILITY = 0.89  # of an interval, as in ArviZ


class Interval(NamedTuple):
    """A posterior mean, with its 89% equal-tailed interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """Summarise draws."""
        ends = np.quantile(draws, [(1 - PROBABILITY) / 2, (1 + PROBABILITY) / 2])
        return cls(float(draws.mean()), *ends.tolist())

    def __str__(self) -> str:
        return f"{self.mean:.4g} ({PROBABILITY:.0%} interval {self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True, repr=False)
class Decisions(Summary):
    """Posterior beliefs about a strategy. They rest on the model, and are no guarantee.

    Attributes
    ----------
    expected_cost, regret, saving
        An item's cost, the excess over the best strategy, and the saving over written order
        (None for a structure that has no rule).
    regret_is_exact
        If not, regret is measured against a pool of strategies: it is a floor, and
        `probability_within_epsilon` a ceiling.
    value_of_information
        For each experiment, the cost an item that knowing its rate would be expected to save.
    """

    expected_cost: Interval
    regret: Interval
    regret_is_exact: bool
    epsilon: float
    probability_within_epsilon: float
    saving: Interval | None
    probability_of_saving: float | None
    value_of_information: dict[str, float]

    @property
    def sample_next(self) -> str | None:
        """The experiment most worth sampling; None if no one rate could change the strategy."""
        name = max(self.value_of_information, key=self.value_of_information.__getitem__)
        return name if self.value_of_information[name] > 0 else None

    def facts(self) -> dict[str, str]:
        """Return the rows of the table, as plain text."""
        least, most = ("", "") if self.regret_is_exact else ("at least ", "at most ")
        facts = {
            "expected cost": str(self.expected_cost),
            "regret": f"{least}{self.regret}",
            f"P(regret ≤ {self.epsilon:.3g})": f"{most}{self.probability_within_epsilon:.3f}",
        }
        if self.saving is not None:
            facts["saving over written order"] = str(self.saving)
            facts["P(saving > 0)"] = f"{self.probability_of_saving:.3f}"
        facts["sample next"] = "nothing: no single rate could change the strategy"
        if (name := self.sample_next) is not None:
            value = self.value_of_information[name]
            facts["sample next"] = f"{name}: knowing its rate would save {value:.3g} an item"
        return facts


def decisions(idata: xr.DataTree, strategy: Strategy, epsilon: float) -> Decisions:
    """Summarise a posterior to which `with_costs` has added the strategy's cost and regret."""
    posterior, names = idata["posterior"].to_dataset(), list(strategy.structure.experiments)
    exact = "regret" in posterior
    cost = posterior["expected_cost"].to_numpy().ravel()
    regret = posterior["regret" if exact else "regret_at_least"].to_numpy().ravel()
    saving = posterior["saving"].to_numpy().ravel() if "saving" in posterior else None
    rates = posterior["p"].sel(experiment=names).to_numpy().reshape(len(cost), -1)
    values = np.zeros(len(names))
    if regret.any():
        pool = np.vstack([cost, rival_costs(strategy.structure, classes_of(posterior, names))])
        values = information_values(pool, rates)
    return Decisions(
        expected_cost=Interval.of(cost),
        regret=Interval.of(regret),
        regret_is_exact=exact,
        epsilon=epsilon,
        probability_within_epsilon=float(np.mean(regret <= epsilon)),
        saving=None if saving is None else Interval.of(saving),
        probability_of_saving=None if saving is None else float(np.mean(saving > 0)),
        value_of_information=dict(zip(names, values.tolist(), strict=True)),
    )


def information_values(costs: Floats, rates: Floats) -> Floats:
    """Return the expected value of perfect information about each rate alone.

    `costs[strategy, draw]` is regressed on each column of `rates[draw, experiment]`. Expected cost
    is linear in each rate, so for independent rates that is its conditional expectation.

    Examples
    --------
    >>> p = np.array([[0.1, 0.5], [0.9, 0.5]])
    >>> information_values(1 + p.T, p)
    array([0.2, 0. ])
    """
    excess = costs - costs[costs.mean(axis=1).argmin()]
    mean, offsets = excess.mean(axis=1, keepdims=True), rates - rates.mean(axis=0)
    slopes = (excess - mean) @ offsets / np.maximum((offsets**2).sum(axis=0), 1e-20)
    columns = zip(slopes.T, offsets.T, strict=True)
    values = np.array([-(mean + np.outer(*column)).min(axis=0).mean() for column in columns])
    return np.where(values > 1e-12 * costs.max(), values, 0.0)
