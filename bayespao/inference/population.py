"""The distribution of outcomes that a log points to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayespao.display import Summary
from bayespao.inference.classes import random_start
from bayespao.inference.marginals import pass_rates
from bayespao.inference.priors import Priors, PriorsLike, as_priors
from bayespao.inference.sample import Floats, Sample, make_sample
from bayespao.inference.selection import choose_classes
from bayespao.logs.counts import Counts
from bayespao.strategy.mixture import Mixture
from bayespao.structure.structure import Structure


@dataclass(frozen=True, eq=False, repr=False)
class Population(Summary):
    """A model of outcomes, with what it was fitted to.

    Attributes
    ----------
    mixture
        The fitted distribution; one class where experiments are independent.
    scores
        The mean log probability of a held-out row, for each model that was tried.
    weights
        What each pattern of `counts` counts for, if old rows were discounted.
    """

    structure: Structure
    counts: Counts
    mixture: Mixture
    scores: dict[str, float]
    priors: Priors
    known: dict[str, float]
    weights: Floats | None = None

    @property
    def n_classes(self) -> int:
        """The number of latent classes."""
        return len(self.mixture.weights)

    @property
    def name(self) -> str:
        """The model in words."""
        return model_name(self.n_classes)

    @property
    def p(self) -> dict[str, float]:
        """Each experiment's chance of a pass, given that it may run."""
        rates = pass_rates(self.structure, self.mixture.weights, self.mixture.rates)
        return dict(zip(self.counts.experiments, rates.tolist(), strict=True))

    @cached_property
    def sample(self) -> Sample:
        """The counts and priors, in arrays."""
        return make_sample(self.counts, self.priors, self.known, self.weights)

    def facts(self) -> dict[str, str]:
        """Return the rows of the table, as plain text."""
        scores = "\n".join(f"{score:.3f}  {name}" for name, score in self.scores.items())
        return {
            "model": self.name,
            "items": f"{self.counts.n_items:,}",
            "held-out log score": scores or "no models were compared",
        }

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds this, given the structure."""
        return {
            "counts": self.counts.to_record(),
            "class_weights": self.mixture.weights,
            "class_rates": self.mixture.rates,
            "scores": [list(pair) for pair in self.scores.items()],
            "priors": self.priors.to_record(),
            "known": [list(pair) for pair in self.known.items()],
            "weights": self.weights,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], structure: Structure) -> Self:
        """Rebuild the population that `to_record` described."""
        counts = Counts.from_record(record["counts"])
        return cls(
            structure,
            counts,
            Mixture(counts.experiments, record["class_weights"], record["class_rates"]),
            dict(record["scores"]),
            Priors.from_record(record["priors"]),
            dict(record["known"]),
            record["weights"],
        )


def model_name(n_classes: int) -> str:
    """Return the name of the model with so many classes."""
    return "independent" if n_classes == 1 else f"{n_classes} latent classes"


def fit_population(
    structure: Structure,
    counts: Counts,
    *,
    independent: bool = False,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    weights: Floats | None = None,
    random_seed: int | np.random.Generator | None = None,
) -> Population:
    """Fit independent and latent-class models, and keep the one that predicts held-out rows best.

    Parameters
    ----------
    independent
        Fit the independent model alone.
    known
        Probabilities that need no learning. They hold in every class.
    weights
        What each pattern counts for, where old rows are discounted.
    """
    sample = make_sample(counts, priors, known, weights)
    rng = np.random.default_rng(random_seed)
    fit, scores = (random_start(sample, 1, rng), {}) if independent else choose_classes(sample, rng)
    return Population(
        structure,
        counts,
        Mixture(counts.experiments, fit.weights, sample.with_known(fit.rates)),
        {model_name(k): score for k, score in scores.items()},
        as_priors(priors),
        {name: float(p) for name, p in (known or {}).items()},
        weights,
    )
