"""Empirical Bayes estimates of several related values from one noisy reading of each."""

import math
from dataclasses import dataclass
from statistics import NormalDist, median_low
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayespao.arguments import number, one_of
from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.inference.heuristic_spread import (
    Floats,
    Grid,
    Groups,
    freedom,
    log_likelihood,
    reach,
    resolved_posterior,
    squares,
    typical_variance,
)

type Estimator = Literal["bayes", "mle", "reml", "james-stein"]

LARGEST = 1e100
"""Readings past this size stay out of every fit, as their squares would overflow."""

BLOCK = 2**20
"""Most cells of a spread-by-reading table that are held at once."""


@dataclass(frozen=True, repr=False, eq=False)
class Shrinkage(Summary):
    """The result of `shrink`.

    Attributes
    ----------
    y, sigma : numpy.ndarray
        The readings and the standard deviation of each.
    mean, sd : numpy.ndarray
        The posterior mean and standard deviation of each true value.
    factor : numpy.ndarray
        The share B of each estimate that comes from the prior (equation 8).
    prior_mean, prior_sd : float
        The fitted prior of equation 5. Under ``"bayes"``, its posterior mean and median.
    method : str
        The estimator.
    """

    y: Floats
    sigma: Floats
    mean: Floats
    sd: Floats
    factor: Floats
    prior_mean: float
    prior_sd: float
    method: str

    def interval(self, prob: float = 0.9) -> tuple[Floats, Floats]:
        """Return the lower and upper ends of a central Normal interval for each true value."""
        half = half_width(prob) * self.sd
        return self.mean - half, self.mean + half

    def facts(self) -> dict[str, str]:
        """Return the rows of the summary table."""
        with np.printoptions(precision=4, threshold=12, suppress=True):
            return {
                "method": self.method,
                "prior": f"Normal({self.prior_mean:.4g}, sd {self.prior_sd:.4g})",
                "mean": str(self.mean),
                "sd": str(self.sd),
                "factor": str(self.factor),
            }


def half_width(prob: float) -> float:
    """Return the standard deviations either side of a Normal's mean that hold this probability."""
    return NormalDist().inv_cdf((1 + number("prob", prob, high=1, strict=True)) / 2)


def shrink(y: ArrayLike, sigma: ArrayLike, *, method: Estimator = "bayes") -> Shrinkage:
    r"""Improve noisy readings of related values by pulling them toward their common mean.

    With :math:`\theta_i \sim N(\theta_0, \sigma_0^2)` and :math:`y_i \sim N(\theta_i, \sigma_i^2)`,
    the posterior mean is :math:`(1 - B_i) y_i + B_i \theta_0`, where
    :math:`B_i = \sigma_i^2 / (\sigma_i^2 + \sigma_0^2)`: equations 7 to 9 of Seppi's report. The
    prior is fitted to the readings through their marginal distribution, equation 10.

    Parameters
    ----------
    y : array_like
        The readings. An infinite one stays as it is, and out of the fit.
    sigma : float or array_like
        The standard deviation of every reading, or of each. A reading with 0 is exact.
    method : {"bayes", "mle", "reml", "james-stein"}
        ``"bayes"`` integrates over the prior's mean (flat) and spread (half-Cauchy, with 1.5
        times the middle `sigma` as its scale), so its intervals never collapse. It leaves out a
        reading 100 times the size of the rest, as a stand-in for infinity.
        ``"mle"`` is the report's: it takes the fitted prior as known, and `sd` is 0 whenever the
        fitted spread is. ``"reml"`` and ``"james-stein"`` (positive part) plug in a spread too,
        but allow for the error of the fitted mean.

    Examples
    --------
    >>> fit = shrink([8.0, 10.0, 15.0, 11.0], 2.0, method="mle")
    >>> round(fit.prior_mean, 2), round(fit.prior_sd**2, 2)
    (11.0, 2.5)
    >>> fit.mean.round(2).tolist()
    [9.85, 10.62, 12.54, 11.0]
    """
    one_of("method", method, ("bayes", "mle", "reml", "james-stein"))
    y, sigma = _readings(y, sigma)
    used = np.abs(y) < LARGEST
    if method == "bayes" and used.any():
        used &= y <= _ceiling(y[used], sigma[used])
    mean, sd, factor = y.copy(), np.where(np.isfinite(y), sigma, 0.0), np.zeros(len(y))
    group = Groups(y[used], sigma[used] ** 2, np.zeros(1, int))
    if not used.any():
        prior = math.nan, math.nan
    elif not typical_variance(group):
        spare = method != "mle" and freedom(group) > 0
        prior = float(group.value.mean()), float(group.value.std(ddof=spare))
    else:
        spread2, mass = _spreads(group, method)
        mean[used], sd[used], factor[used], centre = _posterior(group, spread2, mass, method)
        prior = centre, math.sqrt(np.interp(0.5, mass.cumsum() - mass / 2, spread2))
    return Shrinkage(y, sigma, mean, sd, factor, *prior, method)


def _readings(y: ArrayLike, sigma: ArrayLike) -> tuple[Floats, Floats]:
    try:
        y, sigma = np.array(y, float), np.array(sigma, float)
    except (TypeError, ValueError) as error:
        raise BayesPAOError(f"y and sigma must hold numbers ({error}).") from None
    if y.ndim != 1 or not len(y):
        raise BayesPAOError(f"y has shape {y.shape}; give a flat sequence of one or more readings.")
    if sigma.shape not in ((), y.shape):
        raise BayesPAOError(f"sigma has shape {sigma.shape}; give one number, or {len(y)} of them.")
    if np.isnan(y).any():
        raise BayesPAOError(f"y[{np.isnan(y).argmax()}] is nan; give a number, or leave it out.")
    for bad in sigma[~((sigma >= 0) & (sigma < LARGEST))][:1]:
        number("sigma", float(bad), high=LARGEST / 10)
    return y, np.full(y.shape, sigma)


def _ceiling(y: Floats, sigma: Floats) -> float:
    """Return the size past which a reading is taken to stand for infinity."""
    middle = median_low(y.tolist())
    return 100 * (abs(middle) + (middle - y.min()) + sigma.max()) if sigma.any() else math.inf


def _spreads(group: Groups, method: Estimator) -> tuple[Floats, Floats]:
    """Return the squared spreads that the estimator averages over, and their weights."""
    if method != "bayes":
        return np.array([_point_spread2(group, method)]), np.ones(1)
    grid, mass = resolved_posterior(group, 1.5 * math.sqrt(typical_variance(group)), 96)
    return grid.spread2, mass


def _point_spread2(group: Groups, method: Estimator) -> float:
    count = len(group.value) - {"mle": 0, "reml": 1, "james-stein": 3}[method]
    if count <= 0:
        return math.inf if method == "james-stein" else 0.0
    if group.variance.min() == group.variance.max():
        return max(squares(group) / count - group.variance[0], 0.0)

    def misfit(spread2: Floats) -> Floats:
        if method != "james-stein":
            return -log_likelihood(group, spread2, method == "reml")
        # Stein's rule sets the standardised sum of squares to n - 3, whatever the variances.
        residual2 = (group.value - group.means(spread2[:, None])[0]) ** 2
        return np.abs((residual2 / (group.variance + spread2[:, None])).sum(axis=1) - count)

    # The likelihood can have several peaks, so the whole range is scanned before narrowing.
    grid = Grid(reach(group, math.sqrt(typical_variance(group))), 64)
    for _ in range(7):
        grid = grid.zoom(np.eye(grid.points)[misfit(grid.spread2).argmin()])
    return float(grid.spread2.mean()) if grid.low else 0.0


def _posterior(
    group: Groups, spread2: Floats, mass: Floats, method: Estimator
) -> tuple[Floats, Floats, Floats, float]:
    """Return each value's mean, sd and factor, and the prior's mean, mixed over the spreads."""
    # Kept off 0 and infinity, so that exact readings and "no shrinkage" need no case of their own.
    spread2 = np.clip(spread2, 1e-30 * typical_variance(group), 1e30 * reach(group, 1.0) ** 2)
    moments, centre = np.zeros((4, len(group.value))), 0.0
    rows = max(1, BLOCK // len(group.value))
    for block in (slice(row, row + rows) for row in range(0, len(mass), rows)):
        prior2 = spread2[block, None]
        middle, middle_variance = group.means(prior2)
        factor = group.variance / (group.variance + prior2)
        move = factor * (middle - group.value)
        variance = factor * prior2 + (0 if method == "mle" else factor**2 * middle_variance)
        moments += mass[block] @ np.array([move, move * move, variance, factor])
        centre += float(mass[block] @ middle[:, 0])
    move, move2, variance, factor = moments
    sd = np.sqrt(variance + np.maximum(move2 - move * move, 0))
    return group.value + move, np.where((factor == 1) & (method == "mle"), 0, sd), factor, centre
