"""Priors on success probabilities, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.arguments import number
from bayespao.errors import BayesPAOError

type Pair = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Priors:
    """The priors of the models of success probabilities. Change one with `dataclasses.replace`.

    Attributes
    ----------
    rate
        The (a, b) of the Beta prior on an experiment's pass rate, within each latent class if
        there are several. The default is Jeffreys'.
    rates
        The same for single experiments, by name.
    class_weight
        The concentration of the symmetric Dirichlet prior on the shares of latent classes.
    pooled_mean
        The (a, b) of the Beta prior on the mean of rates that are pooled across experiments.
    pooled_strength
        The median and the log-scale standard deviation of the log-normal prior on a + b of pooled
        rates: the number of trials that the pool is worth to each of its members.
    group_spread
        The scale of the half-normal prior on the standard deviation of log-odds between groups.
        It is also the scale on which the log shares of latent classes differ between groups.

    Examples
    --------
    >>> Priors(rates={"lint": (9, 1)}).beta(["lint", "build"])
    (array([9. , 0.5]), array([1. , 0.5]))
    """

    rate: Pair = (0.5, 0.5)
    rates: Mapping[str, Pair] = field(default_factory=dict)
    class_weight: float = 1.0
    pooled_mean: Pair = (2.0, 2.0)
    pooled_strength: Pair = (10.0, 1.5)
    group_spread: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.rates, Mapping):
            raise BayesPAOError(f"rates is {self.rates!r}; give a mapping from name to (a, b).")
        checked = {
            "rate": _pair("rate", self.rate),
            "rates": {e: _pair(f"The prior of {e!r}", pair) for e, pair in self.rates.items()},
            "class_weight": number("class_weight", self.class_weight, strict=True),
            "pooled_mean": _pair("pooled_mean", self.pooled_mean),
            "pooled_strength": _pair("pooled_strength", self.pooled_strength),
            "group_spread": number("group_spread", self.group_spread, strict=True),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def beta(self, experiments: Sequence[str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the a and the b of each experiment's Beta prior."""
        _check_names("priors", self.rates, experiments)
        pairs = np.array([self.rates.get(name, self.rate) for name in experiments]).reshape(-1, 2)
        return pairs[:, 0].copy(), pairs[:, 1].copy()

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds these priors."""
        return {**asdict(self), "rates": [[name, *pair] for name, pair in self.rates.items()]}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild the priors that `to_record` described."""
        return cls(**{**record, "rates": {name: (a, b) for name, a, b in record["rates"]}})


type PriorsLike = Priors | Mapping[str, Pair] | None


def as_priors(priors: PriorsLike) -> Priors:
    """Return `priors` as a `Priors`; a mapping gives the Beta prior of single experiments."""
    if priors is None:
        return Priors()
    if isinstance(priors, Priors):
        return priors
    if isinstance(priors, Mapping):
        return Priors(rates=priors)
    raise BayesPAOError(f"priors is {priors!r}; give a Priors, or a mapping from name to (a, b).")


def known_rates(
    experiments: Sequence[str], known: Mapping[str, float] | None
) -> NDArray[np.float64]:
    """Return the known probability of each experiment, and NaN where there is none."""
    if known is None:
        known = {}
    if not isinstance(known, Mapping):
        raise BayesPAOError(f"known is {known!r}; give a mapping from name to probability.")
    _check_names("known", known, experiments)
    checked = {e: number(f"The known probability of {e!r}", p, high=1) for e, p in known.items()}
    return np.array([checked.get(name, np.nan) for name in experiments])


def _pair(what: str, value: Any) -> Pair:
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != 2:
        raise BayesPAOError(f"{what} is {value!r}; give two positive numbers.")
    first, second = (number(f"{what} holds a value that", x, strict=True) for x in value)
    return first, second


def _check_names(what: str, given: Mapping[str, Any], experiments: Sequence[str]) -> None:
    if given and (strangers := given.keys() - set(experiments)):
        name = min(strangers, key=str)
        raise BayesPAOError(f"{what} names {name!r}, which is no experiment; correct or remove it.")
