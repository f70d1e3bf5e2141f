"""A log reduced to counts of outcome patterns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

FAIL, PASS, NOT_RUN = 0, 1, -1


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each pattern of outcomes occurred, in each block of time.

    Attributes
    ----------
    experiments
        The names of the columns of `patterns`.
    patterns
        One distinct row of the log a row, in ascending order, holding FAIL, PASS or NOT_RUN. A cell
        holds an outcome only where the rest of its row shows that the experiment was allowed.
    by_block
        Items of each pattern (columns) in each block of time (rows), oldest block first.
    n_left_out
        Items of the log that are not counted. A log with too many distinct patterns to keep is
        represented by a uniform random sample of its items.
    weights
        Where old items are discounted, the weight of each pattern's items; the newest item of the
        log weighs 1. Weights inform estimates only, and never a guarantee.
    """

    experiments: tuple[str, ...]
    patterns: NDArray[np.int8]
    by_block: NDArray[np.int64]
    n_left_out: int = 0
    weights: NDArray[np.float64] | None = None

    @cached_property
    def totals(self) -> NDArray[np.int64]:
        """Items of each pattern."""
        return self.by_block.sum(axis=0)

    @property
    def n_items(self) -> int:
        """Items counted."""
        return int(self.totals.sum())

    @property
    def n_logged(self) -> int:
        """Items in the log, counted or not."""
        return self.n_items + self.n_left_out

    @property
    def passes(self) -> NDArray[np.int64]:
        """Passes of each experiment."""
        return self.totals @ (self.patterns == PASS)

    @property
    def trials(self) -> NDArray[np.int64]:
        """Runs of each experiment."""
        return self.totals @ (self.patterns != NOT_RUN)

    def folds(self, sizes: Sequence[int], rng: np.random.Generator) -> NDArray[np.int64]:
        """Deal the items at random into folds of these sizes, and count each fold's patterns.

        This is a shuffle of the log, so the order in which its rows were written has no effect.
        """
        left, folds = self.totals.copy(), np.zeros((len(sizes), len(self.totals)), np.int64)
        for fold, size in zip(folds, sizes, strict=True):
            if size:
                fold[:] = rng.multivariate_hypergeometric(left, size)
                left -= fold
        return folds

    def with_totals(self, totals: NDArray[np.int64]) -> Self:
        """Return the same patterns with other counts, as one block."""
        return replace(self, by_block=totals[None, :], n_left_out=0, weights=None)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` rebuilds these counts."""
        return {
            "experiments": list(self.experiments),
            "patterns": self.patterns,
            "by_block": self.by_block,
            "n_left_out": self.n_left_out,
            "weights": self.weights,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild the counts that `to_record` described."""
        return cls(**{**record, "experiments": tuple(record["experiments"])})
