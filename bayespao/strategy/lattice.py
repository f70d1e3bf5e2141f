"""The partial outcomes of a small structure, with the moves between them listed.

States are numbered as in `sweep`. A strategy is a tree of states, and whatever is a sum over its
leaves and moves, such as the logarithm of a bettor's wealth, is minimised over all strategies by
one pass, `minimise`. Unlike the sweep, it takes any leaf values and any set of moves.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.solution import Floats
from bayespao.strategy.sweep import (
    MAX_EXPERIMENTS,
    complete_outcomes,
    set_costs,
    sets_run,
    state_chances,
    sweep_of,
)
from bayespao.structure.structure import Structure

# `Lattice.sure` has a bit for each experiment that may run, and these two for the verdict.
SURE_TO_HOLD, SURE_TO_FAIL = 1 << MAX_EXPERIMENTS, 2 << MAX_EXPERIMENTS
DECIDED = SURE_TO_HOLD | SURE_TO_FAIL


@dataclass(frozen=True, eq=False)
class Lattice:
    """The states of a structure, and the moves between them. Get one from `lattice_of`.

    Attributes
    ----------
    outcomes
        All 2ⁿ complete rows. Row `x` has the bits of `x`, lowest first.
    sure
        For each of the 3ⁿ states, the bits of what holds in all its completions.
    live, moves
        The undecided states that a strategy can reach, children first, and for each the bits of
        the experiments that it may run.
    """

    structure: Structure
    outcomes: NDArray[np.int8]
    sure: NDArray[np.int32]
    live: NDArray[np.int32]
    moves: NDArray[np.uint16]

    @cached_property
    def strides(self) -> NDArray[np.int64]:
        """What each experiment's digit is worth. A pass takes it off once, a failure twice."""
        return 3 ** np.arange(self.outcomes.shape[1])

    @cached_property
    def first_stride(self) -> NDArray[np.int32]:
        """For each set of experiments, the stride of its lowest."""
        return self.strides[self.outcomes.argmax(axis=1)].astype(np.int32)

    @cached_property
    def set_costs(self) -> Floats:
        """The cost of running each set of experiments."""
        return set_costs(self.structure)

    def with_moves(self, moves: NDArray[np.uint16]) -> Self:
        """Return the lattice of the strategies that keep to these moves."""
        return replace(self, moves=moves)

    def masses(self, weights: Floats, rates: Floats) -> Floats:
        """Return the chance of each state's outcomes under a mixture."""
        half = rates.shape[1] // 2
        high, low = (
            state_chances(rates[:, half:]) * weights[:, None],
            state_chances(rates[:, :half]),
        )
        return (high.T * low if len(weights) == 1 else high.T @ low).ravel()

    def optimal_costs(self, weights: Floats, rates: Floats) -> Floats:
        """Return the optimum for each of many mixtures: `weights[draw, k]`, `rates[draw, k, e]`."""
        sweep = sweep_of(self.structure)
        return np.array([sweep.values(*draw)[-1] for draw in zip(weights, rates, strict=True)])


def lattice_of(structure: Structure) -> Lattice:
    """Return the lattice of a structure of up to 16 experiments. Small ones are remembered."""
    return _remembered(structure) if len(structure.experiments) <= 12 else _build(structure)


def _build(structure: Structure) -> Lattice:
    n, outcomes = len(structure.experiments), np.ascontiguousarray(complete_outcomes(structure))
    bits = 1 << np.arange(n, dtype=np.int32)
    verdict, allowed = structure.resolve(outcomes)
    sure = (allowed @ bits | np.where(verdict, SURE_TO_HOLD, SURE_TO_FAIL)).astype(np.int32)
    return Lattice(structure, outcomes, *_states(sure, n))


_remembered = lru_cache(maxsize=4)(_build)


@njit(cache=True)
def minimise(
    live: NDArray[np.int32],
    moves: NDArray[np.uint16],
    first_stride: NDArray[np.int32],
    values: Floats,
    charges: Floats | None,
) -> None:
    """Give each live state the least, over its moves, of the sum of its two children's values.

    `charges` are added for the moves made, and are listed by live state, then by experiment.
    """
    move = 0
    for i in range(len(live)):
        state, left, least = np.uint64(live[i]), np.uint64(moves[i]), np.inf
        while left:
            stride = np.uint64(first_stride[left])
            value = values[state - stride] + values[state - stride - stride]
            if charges is not None:
                value += charges[move]
                move += 1
            least = min(least, value)
            left &= left - np.uint64(1)
        values[state] = least


@njit(cache=True)
def _states(
    complete: NDArray[np.int32], n: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint16]]:
    sure, width = complete, 1
    for _ in range(n):  # turn one binary digit into a ternary one
        wider = np.empty(len(sure) // 2 * 3, np.int32)
        for block in range(len(sure) // (2 * width)):
            source, target = sure[2 * width * block :], wider[3 * width * block :]
            for i in range(width):
                fails, passes = source[i], source[width + i]
                target[i], target[width + i], target[2 * width + i] = fails, passes, fails & passes
        sure, width = wider, 3 * width
    low, high = sets_run(n // 2), sets_run(n - n // 2)
    live, moves, count = np.empty(len(sure), np.int32), np.empty(len(sure), np.uint16), 0
    for i in range(len(high)):
        for j in range(len(low)):
            state, ran = i * len(low) + j, high[i] << n // 2 | low[j]
            live[count], moves[count] = state, sure[state] & ~ran
            count += (sure[state] & DECIDED | ran & ~sure[state]) == 0
    return sure, live[:count], moves[:count]
