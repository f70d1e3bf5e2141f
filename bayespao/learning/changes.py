"""A test for a change of rate in streams of passes and failures, valid at every look at once."""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Integers = NDArray[np.int64]


class ChangeTest:
    """Watches several streams, a block of outcomes at a time, in memory logarithmic in their age.

    The evidence that a stream changed after block k is the chance of its outcomes under separate
    Jeffreys priors before and after, times 1 / (k (k + 1)), over their best chance under any one
    rate. If no rate changes, the chance of ever raising the alarm is at most `level`.

    Examples
    --------
    >>> test = ChangeTest(streams=1, level=0.01)
    >>> [test.add(np.array(block)) for block in ([[50], [0]], [[48], [2]], [[10], [40]])]
    [None, None, 0]
    """

    def __init__(self, streams: int, level: float) -> None:
        self._threshold = math.log(streams / level)
        self._marks = np.zeros(1, np.int64)  # numbers of blocks; the last is the present
        self._counts = np.zeros((1, 2, streams), np.int64)  # failures and passes up to each mark

    def add(self, block: Integers) -> int | None:
        """Take in each stream's failures (row 0) and passes (row 1); return one that changed."""
        self._marks, self._counts = _advance(self._marks, self._counts, block)
        stream, evidence = _strongest(self._marks, self._counts)
        return stream if evidence >= self._threshold else None

    def to_record(self) -> dict[str, Any]:
        """Return what `restore` needs."""
        return {"marks": self._marks, "counts": self._counts}

    def restore(self, record: dict[str, Any]) -> None:
        """Go on from where `to_record` was called."""
        self._marks, self._counts = record["marks"], record["counts"]


@njit(cache=True)
def outcome_counts(rows: NDArray[np.int8]) -> Integers:
    """Return the failures (row 0) and passes (row 1) in each column."""
    counts = np.zeros((2, rows.shape[1]), np.int64)
    for i in range(len(rows)):
        for column in range(rows.shape[1]):
            if rows[i, column] >= 0:
                counts[rows[i, column], column] += 1
    return counts


@njit(cache=True)
def _advance(marks: Integers, counts: Integers, block: Integers) -> tuple[Integers, Integers]:
    """Add a mark. The rounder one is, the longer it stays: some lie near a change of any age."""
    now, kept = marks[-1] + 1, 0
    new_marks = np.empty(len(marks) + 1, np.int64)
    new_counts = np.empty((len(marks) + 1, 2, block.shape[1]), np.int64)
    for i in range(len(marks) + 1):
        latest = i == len(marks)
        if latest or now - marks[i] <= 4 * (marks[i] & -marks[i]):
            new_marks[kept] = now if latest else marks[i]
            for side in range(2):
                for s in range(block.shape[1]):
                    new_counts[kept, side, s] = (
                        counts[i - latest, side, s] + latest * block[side, s]
                    )
            kept += 1
    return new_marks[:kept], new_counts[:kept]


@njit(cache=True)
def _strongest(marks: Integers, counts: Integers) -> tuple[int, float]:
    """Return the stream with most evidence of a change, of those that just grew, and its log."""
    stream, most = -1, -math.inf
    for s in range(counts.shape[2] if len(marks) > 1 else 0):
        failures, passes = counts[-1, 0, s], counts[-1, 1, s]
        if failures == counts[-2, 0, s] and passes == counts[-2, 1, s]:
            continue
        best = failures * math.log(max(failures, 1) / (failures + passes))
        best += passes * math.log(max(passes, 1) / (failures + passes))
        for i in range(len(marks) - 1):
            evidence = _log_marginal(counts[i, 0, s], counts[i, 1, s]) - best
            evidence += _log_marginal(failures - counts[i, 0, s], passes - counts[i, 1, s])
            evidence -= math.log(marks[i] * (marks[i] + 1.0))
            if evidence > most:
                stream, most = s, evidence
    return stream, most


@njit(cache=True)
def _log_marginal(failures: int, passes: int) -> float:
    both = math.lgamma(failures + 0.5) + math.lgamma(passes + 0.5)
    return both - math.lgamma(failures + passes + 1.0) - math.log(math.pi)
