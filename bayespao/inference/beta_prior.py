"""An Empirical Bayes fit of the Beta prior that several pass rates share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special

from bayespao.errors import BayesPAOError

LEAST_STRENGTH = 0.01

type Floats = NDArray[np.float64]


class BetaPrior(NamedTuple):
    """The parameters of a Beta distribution. It serves as a pair in `Priors`."""

    a: float
    b: float

    @property
    def strength(self) -> float:
        """The number of trials that the prior is worth."""
        return self.a + self.b

    @property
    def mean(self) -> float:
        """The mean rate."""
        return self.a / self.strength

    def rates(self, passes: ArrayLike, trials: ArrayLike) -> Floats:
        """Return the posterior mean of each rate: the observed one, shrunk toward `mean`."""
        return (self.a + np.asarray(passes, float)) / (self.strength + np.asarray(trials, float))


def fit_beta_prior(passes: ArrayLike, trials: ArrayLike) -> BetaPrior:
    """Fit a Beta prior to the counts of several experiments, by beta-binomial maximum likelihood.

    Where the rates differ no more than chance allows, the likelihood rises without end as a + b
    grows. So a + b stops at the total number of trials, which is what complete pooling is worth,
    and the mean stays half a trial away from 0 and 1. With no trials the prior is uniform.

    Parameters
    ----------
    passes, trials
        One count for each experiment. They may be fractions, as when old results are discounted.

    Examples
    --------
    >>> prior = fit_beta_prior([1, 9, 4, 0], [20, 20, 20, 2])
    >>> prior.rates([9, 0], [20, 2]).round(2)
    array([0.38, 0.17])
    """
    passed, ran = _checked(passes, trials)
    passed, failed = passed[ran > 0], (ran - passed)[ran > 0].clip(0)
    if not len(passed):
        return BetaPrior(1.0, 1.0)
    total = float(ran.sum())

    def parameters(x: Floats) -> Floats:
        return np.exp(x[1]) * special.expit(np.array([x[0], -x[0]]))

    def loss(x: Floats) -> tuple[float, Floats]:
        a, b = parameters(x)
        value = np.mean(special.betaln(a + passed, b + failed)) - special.betaln(a, b)
        both = special.psi(a + b) - np.mean(special.psi(a + b + passed + failed))
        by_a = np.mean(special.psi(a + passed)) - special.psi(a) + both
        by_b = np.mean(special.psi(b + failed)) - special.psi(b) + both
        return -value, -np.array([(by_a - by_b) * a * b / (a + b), a * by_a + b * by_b])

    bounds = [np.log(2 * total + 1) * np.array([-1, 1]), np.log([LEAST_STRENGTH, max(total, 2)])]
    odds = np.log((passed.sum() + 0.5) / (failed.sum() + 0.5))
    # A strength of 2 comes first, and so stands where single trials say nothing about it.
    starts = [np.array([odds, s]) for s in (np.log(2), *np.linspace(bounds[1][0], bounds[1][1], 8))]
    start = min(starts, key=lambda x: round(loss(x)[0], 10))
    precise = {"ftol": 1e-14, "gtol": 1e-9}
    best = optimize.minimize(loss, start, jac=True, bounds=bounds, options=precise)  # type: ignore[call-overload]
    return BetaPrior(*parameters(best.x).tolist())


def _checked(passes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    try:
        passed, ran = np.broadcast_arrays(np.asarray(passes, float), np.asarray(trials, float))
    except (TypeError, ValueError) as error:
        raise BayesPAOError(f"Give passes and trials as numbers of one length: {error}.") from None
    passed, ran = passed.ravel(), ran.ravel()
    for i in np.flatnonzero(~((passed >= 0) & (passed <= ran * (1 + 1e-9)) & (ran < np.inf)))[:1]:
        raise BayesPAOError(
            f"Count {i} is {passed[i]:g} passes in {ran[i]:g} trials; give finite counts with "
            "0 <= passes <= trials."
        )
    return passed, ran
