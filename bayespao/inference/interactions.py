"""A search for sets of experiments that go together.

Under independence, the product of several centred outcomes has mean zero, with a missing cell
counted as zero. That holds also where cells are missing because of one another's outcomes: the
last of them to run has mean zero given the rest.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.sample import Floats, spread
from bayespao.logs.counts import NOT_RUN, PASS

MAX_EXPERIMENTS = 1000  # the search covers so many experiments, those that varied most
MAX_CELLS = 2_000_000  # products of cells; larger sets are sought in fewer rows,
MIN_ROWS = 250  # down to this many
MAX_SIZE = 10
KEPT = 64  # sets of each size


class Interaction(NamedTuple):
    """Positions of experiments, and the standard score of the product of their outcomes."""

    members: tuple[int, ...]
    z: float
    excess: float  # z²/2, less what the best of all sets of this size would reach by chance


def centred(patterns: NDArray[np.int8], weights: Floats) -> tuple[Floats, Floats]:
    """Return each cell less its experiment's pass rate, and its variance; 0 where it is missing."""
    ran, passed = patterns != NOT_RUN, patterns == PASS
    rate = (weights @ passed) / np.maximum(weights @ ran, 1e-300)
    return (passed - rate) * ran, np.maximum(rate * (1 - rate), 0) * ran


def standard_score(total: Floats, seen: Floats, expected: Floats) -> Floats:
    """Scale a sum of terms of mean zero, given the sum of their squares as seen and as expected.

    Either variance alone makes much of a coincidence among rare outcomes, or of the lack of one.
    """
    return total / np.sqrt(np.maximum((seen + 2 * expected) / 3, 1e-12))


def find_interactions(patterns: NDArray[np.int8], weights: Floats) -> list[Interaction]:
    """Return the leading sets of each size, the least likely to be chance first."""
    if patterns.size > MAX_CELLS:
        rows, weights = _fewer(weights, max(MAX_CELLS // patterns.shape[1], MIN_ROWS))
        patterns = patterns[rows]
    residual, variance = centred(patterns, weights)
    variety = weights @ variance
    columns = np.sort(np.argsort(-variety)[: min(MAX_EXPERIMENTS, np.count_nonzero(variety))])
    # Three layers: the product, its square, and the square's expectation.
    cells = np.stack([residual.T[columns], residual.T[columns] ** 2, variance.T[columns]])
    n, found = len(columns), []
    sets, products = np.arange(n)[:, None], cells
    for size in range(2, min(n, MAX_SIZE) + 1):
        old, new = np.nonzero(sets[:, -1:] < np.arange(n))
        z = standard_score(*(products @ (cells * weights).transpose(0, 2, 1))[:, old, new])
        sets = np.column_stack([sets[old], new])
        best = np.argsort(-np.abs(z))[:KEPT]
        chance = math.log(len(sets) * size * (size - 1))
        for members, score in zip(columns[sets[best]].tolist(), z[best].tolist(), strict=True):
            found.append(Interaction(tuple(members), score, score**2 / 2 - chance))
        room = MAX_CELLS // len(sets)
        if room < max(n, min(len(weights), MIN_ROWS)):
            break
        if room < len(weights):
            rows, weights = _fewer(weights, room)
            products, cells = products[..., rows], cells[..., rows]
        products = products[:, old] * cells[:, new]
    return sorted(found, key=lambda interaction: -interaction.excess)


def _fewer(weights: Floats, size: int) -> tuple[NDArray[np.int64], Floats]:
    """Return the positions and the counts of `size` evenly spaced items."""
    items = spread(weights, size)
    rows = np.flatnonzero(items)
    return rows, items[rows].astype(float)
