"""Totals over each experiment's own trials, where older ones may weigh less."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.arguments import number
from bayespao.logs.counts import NOT_RUN, PASS
from bayespao.logs.labels import Places
from bayespao.logs.stream import ItemStream
from bayespao.logs.tables import Log
from bayespao.structure.protocol import DecisionStructure


class Totals:
    """Each experiment's weighted sum of some value, and its sum of weights.

    A trial's weight halves with every `half_life` later trials of the same experiment.
    """

    def __init__(self, names: Sequence[str], half_life: float | None) -> None:
        span = np.inf if half_life is None else number("half_life", half_life, strict=True)
        self._decay = 0.5 ** (1 / span)
        self.sums, self.weights = np.zeros((2, len(names)))

    def add(self, experiments: Places, values: NDArray[Any]) -> None:
        """Take in later trials, oldest first."""
        n = len(self.sums)
        fade, weights = self._decay ** np.bincount(experiments, minlength=n), np.ones(len(values))
        if self._decay < 1:
            later = pd.Series(weights).groupby(experiments).cumcount(ascending=False)
            weights = self._decay ** later.to_numpy()
        self.sums = fade * self.sums + np.bincount(experiments, weights * values, n)
        self.weights = fade * self.weights + np.bincount(experiments, weights, n)


def count_trials(
    log: Log,
    structure: DecisionStructure | None = None,
    *,
    half_life: float | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return each experiment's ``passes`` and ``trials``, as `fit_beta_prior` takes them.

    Every trial counts as it was logged, whether or not it repeats another or keeps to a
    precondition. So these counts can inform an estimate, and cannot support a guarantee.

    Parameters
    ----------
    log, structure, **options
        As for `read_log`.
    half_life
        The number of an experiment's later trials that halves the weight of a trial.

    Examples
    --------
    >>> count_trials(pd.DataFrame({"a": [0, 1, None]}), half_life=1).to_dict("index")
    {'a': {'passes': 1.0, 'trials': 1.5}}
    """
    stream = ItemStream(log, structure, options)
    totals = Totals(stream.experiments, half_life)
    for rows in stream.rows():
        row, column = np.nonzero(rows.outcomes != NOT_RUN)
        experiments = column if rows.positions is None else rows.positions[row]
        totals.add(experiments, rows.outcomes[row, column] == PASS)
    index = pd.Index(stream.experiments, name="experiment")
    return pd.DataFrame({"passes": totals.sums, "trials": totals.weights}, index)
