"""What a model of success probabilities is fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.priors import PriorsLike, as_priors, known_rates
from bayespao.logs.counts import NOT_RUN, PASS, Counts

type Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted outcome patterns with their priors, in arrays.

    Attributes
    ----------
    patterns
        As in `Counts`, but an experiment of known probability never ran: it teaches nothing.
    items
        The number of items behind each pattern.
    weights
        What they count for; less than `items` where old rows are discounted.
    a, b, class_weight
        The Beta prior of each experiment, and the Dirichlet prior of the classes.
    known
        The known probabilities; NaN elsewhere.
    """

    patterns: NDArray[np.int8]
    items: NDArray[np.int64]
    weights: Floats
    a: Floats
    b: Floats
    class_weight: float
    known: Floats

    @property
    def free(self) -> NDArray[np.bool_]:
        """Which experiments have a probability to learn."""
        return np.isnan(self.known)

    def beta_posterior(self) -> tuple[Floats, Floats]:
        """Return the parameters of each rate's Beta posterior under independence."""
        passes = np.einsum("j,je->e", self.weights, self.patterns == PASS)
        trials = np.einsum("j,je->e", self.weights, self.patterns != NOT_RUN)
        return self.a + passes, self.b + np.maximum(trials - passes, 0)

    def with_known(self, rates: Floats) -> Floats:
        """Return `rates` with the known probabilities in their places."""
        return np.where(self.free, rates, self.known)

    def weights_of(self, items: NDArray[np.int64]) -> Floats:
        """Return what so many of each pattern's items count for."""
        return items * (self.weights / np.maximum(self.items, 1))

    def thinned(self, size: int) -> Self:
        """Return at most `size` of the items, each pattern in proportion."""
        items = spread(self.items, size)
        kept = items > 0
        weights = self.weights_of(items)[kept]
        return replace(self, patterns=self.patterns[kept], items=items[kept], weights=weights)


def make_sample(
    counts: Counts,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    weights: Floats | None = None,
) -> Sample:
    """Join `counts` with what else is known of its experiments."""
    priors = as_priors(priors)
    rates = known_rates(counts.experiments, known)
    patterns = np.where(np.isnan(rates), counts.patterns, NOT_RUN) if known else counts.patterns
    return Sample(
        np.ascontiguousarray(patterns, np.int8),
        counts.totals,
        np.array(counts.totals if weights is None else weights, np.float64),
        *priors.beta(counts.experiments),
        priors.class_weight,
        rates,
    )


def spread(amounts: NDArray[np.int64] | Floats, size: int) -> NDArray[np.int64]:
    """Round `amounts` to whole numbers, scaled down to a total of `size` if they exceed it.

    This is systematic sampling from a fixed start, so one log always gives the same items.

    Examples
    --------
    >>> spread(np.array([10, 1, 1, 28]), 8)
    array([2, 0, 0, 6])
    """
    edges = np.cumsum(amounts, dtype=np.float64)
    if len(edges) and edges[-1] > size:
        edges *= size / edges[-1]
    return np.diff(np.floor(edges + 0.5), prepend=0).astype(np.int64)
