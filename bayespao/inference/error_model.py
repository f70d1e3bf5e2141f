"""A heuristic's bias and noise by depth, learned from solved instances."""

import math
from bisect import bisect_right
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayespao.display import Summary
from bayespao.inference.heuristic_families import Families
from bayespao.inference.heuristic_spread import Floats, Integers

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

SAMPLING: dict[str, Any] = {"draws": 1500, "target_accept": 0.95}
"""The spread between families mixes slowly when it is near 0, and needs short steps when not."""


@dataclass(frozen=True, eq=False)
class Solved:
    """Nodes of solved instances, in order of depth, with siblings side by side.

    Attributes
    ----------
    estimate, cost_to_go, at_least
        The heuristic's estimate; the true value, or NaN; and a floor on the true value, or NaN.
    family
        A label that siblings share.
    depth
        The least depth of the node's band. A band is a run of depths with one bias and one noise.
    """

    estimate: Floats
    cost_to_go: Floats
    at_least: Floats
    family: Integers
    depth: Integers

    @cached_property
    def known(self) -> np.ndarray:
        """Whether each node's cost to go is known."""
        return np.isfinite(self.cost_to_go)

    @cached_property
    def bands(self) -> tuple[Integers, Integers]:
        """The least depth of each band, and each node's band."""
        return np.unique(self.depth, return_inverse=True)

    @cached_property
    def typical(self) -> Floats:
        """The mean known cost to go in each band, at which its bias is stated."""
        band = self.bands[1][self.known]
        return np.bincount(band, self.cost_to_go[self.known]) / np.bincount(band)

    @cached_property
    def rough_fit(self) -> tuple[float, float]:
        """The slope of estimate on truth through 0, and the sd around it, for the priors."""
        true, estimate = self.cost_to_go[self.known], self.estimate[self.known]
        slope = float(true @ estimate / (true @ true)) if true @ estimate > 0 else 1.0
        return slope, float(np.std(estimate - slope * true))

    def families(self) -> Families:
        """Return the nodes by family, as readings of the true cost to go under `rough_fit`."""
        slope, noise = self.rough_fit
        value = np.where(self.known, self.cost_to_go, self.estimate / slope)
        variance = np.where(self.known, 0.1, 1.0) * (noise / slope) ** 2
        node = np.arange(len(value))
        return Families.of(node, value, variance, np.zeros(len(value)), self.family, self.depth)


@dataclass(frozen=True, repr=False, eq=False)
class ErrorModel(Summary):
    """The result of `fit_error_model`. Give it to `bhs` to correct the heuristic.

    In a band of depths, an estimate of the true cost to go `x` has the mean
    `x + bias + (slope - 1) * (x - typical)`. The attributes are posterior means.

    Attributes
    ----------
    depths : list of int
        The least depth of each band. The first and the last band extend to any depth.
    typical, bias, noise : list of float
        For each band: its mean cost to go, the bias at that cost, and the sd of the error.
    slope : float
        How much the estimate grows with the true cost to go.
    heavy_tails : bool
        Whether the errors follow a Student t distribution.
    solved : Solved
        The data.
    """

    depths: list[int]
    typical: list[float]
    bias: list[float]
    noise: list[float]
    slope: float
    heavy_tails: bool
    solved: Solved
    random_seed: int

    @classmethod
    def sampled(
        cls, solved: Solved, *, heavy_tails: bool, random_seed: int, **options: Any
    ) -> "ErrorModel":
        """Sample the PyMC model of these nodes, and keep its posterior."""
        from bayespao.inference.heuristic_models import error_model
        from bayespao.inference.sampling import sample_posterior

        model = error_model(solved, heavy_tails=heavy_tails)
        defaults = {"draws": SAMPLING["draws"]} if options.keys() & {"step", "nuts"} else SAMPLING
        idata = sample_posterior(model, random_seed=random_seed, **defaults | options)
        draws = idata["posterior"]
        noise = draws["noise"] * ((draws["nu"] / (draws["nu"] - 2)) ** 0.5 if heavy_tails else 1)
        fitted = cls(
            depths=solved.bands[0].tolist(),
            typical=solved.typical.tolist(),
            bias=draws["bias"].mean(("chain", "draw")).to_numpy().tolist(),
            noise=noise.mean(("chain", "draw")).to_numpy().tolist(),
            slope=float(draws["slope"].mean()),
            heavy_tails=heavy_tails,
            solved=solved,
            random_seed=random_seed,
        )
        vars(fitted).update(model=model, idata=idata)
        return fitted

    @cached_property
    def model(self) -> "pm.Model":
        """The PyMC model of the solved instances."""
        from bayespao.inference.heuristic_models import error_model

        return error_model(self.solved, heavy_tails=self.heavy_tails)

    @cached_property
    def idata(self) -> "xr.DataTree":
        """The posterior of `model`, with its log-likelihood and log prior."""
        from bayespao.inference.sampling import sample_posterior

        return sample_posterior(
            self.model, random_seed=self.random_seed, progressbar=False, **SAMPLING
        )

    def correction(self, depth: int) -> tuple[float, float, float]:
        """Return `(offset, gain, noise)`: `offset + gain * estimate` is unbiased at this depth.

        `noise` is that of the estimate before the correction.
        """
        band = max(bisect_right(self.depths, depth) - 1, 0)
        typical = self.typical[band]
        return typical - (typical + self.bias[band]) / self.slope, 1 / self.slope, self.noise[band]

    def facts(self) -> dict[str, str]:
        """Return the rows of the summary table."""
        known, count = int(self.solved.known.sum()), len(self.solved.estimate)
        facts = {
            "data": f"{count:,} estimates, {known:,} with a known cost to go",
            "errors": "Student t" if self.heavy_tails else "Normal",
            "slope": f"{self.slope:.3g}",
        }
        ends = [*self.depths[1:], math.inf]
        for band, (first, end) in enumerate(zip(self.depths, ends, strict=True)):
            span = "" if end == first + 1 else " on" if end == math.inf else f" to {end - 1}"
            facts[f"depth {first}{span}"] = (
                f"bias {self.bias[band]:+.3g} at a cost to go of {self.typical[band]:.4g}, "
                f"noise {self.noise[band]:.3g}"
            )
        return facts

    def to_record(self) -> dict[str, Any]:
        """Return the model as plain data."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        return record | {"solved": {f.name: getattr(self.solved, f.name) for f in fields(Solved)}}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "ErrorModel":
        """Rebuild a model from `to_record`."""
        parts: dict[str, Any] = record | {"solved": Solved(**record["solved"])}
        return cls(**parts)
