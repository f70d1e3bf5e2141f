"""The recursion over partial outcomes.

A *state* gives each experiment a digit in base 3: 0 failed, 1 passed, 2 not run. A strategy is a
tree of states, and whatever is a sum over its leaves (expected cost under any joint distribution,
the logarithm of a bettor's wealth) is minimised over all strategies by one pass, `minimise`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.errors import TooLargeError
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.solution import LEAST_CHANCE, Floats, Problem, Solution
from bayespao.strategy.table import FAILS, HOLDS, Table
from bayespao.structure.structure import Structure

MAX_EXPERIMENTS = 16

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
        return self.structure.spent(self.outcomes - 1)

    @cached_property
    def _verdicts(self) -> NDArray[np.int32]:
        return self.sure[self.outcomes @ self.strides] & DECIDED

    @cached_property
    def _setups(self) -> tuple[NDArray[np.int64], Floats]:
        index, setups = self.structure.index, self.structure.setups.values()
        members = [sum(1 << index[name] for name in setup["experiments"]) for setup in setups]
        return np.array(members, np.int64), np.array(self.structure.setup_prices, float)

    def with_moves(self, moves: NDArray[np.uint16]) -> Self:
        """Return the lattice of the strategies that keep to these moves."""
        return replace(self, moves=moves)

    def masses(self, weights: Floats, rates: Floats) -> Floats:
        """Return the chance of each state's outcomes under a mixture."""
        half = rates.shape[1] // 2
        high, low = _chances(rates[:, half:]) * weights[:, None], _chances(rates[:, :half])
        return (high.T * low if len(weights) == 1 else high.T @ low).ravel()

    def weigh_costs(self, masses: Floats) -> Floats:
        """Multiply each state's mass by its cost, in place: the leaf values of expected cost."""
        _weigh(masses, self.set_costs, self.outcomes.shape[1])
        return masses

    def minimise(self, values: Floats, charges: Floats | None = None) -> float:
        """Return the least sum of leaf values over all strategies.

        `values` holds one for each decided state, and gains the least sum under each live state.
        `charges` are added for the moves made, and are listed by live state, then by experiment.
        """
        minimise(self.live, self.moves, self.first_stride, values, charges)
        return float(values[-1])

    def solve(self, mixture: Mixture) -> tuple[Table, float]:
        """Return the strategy of least expected cost, and that cost."""
        values = self.weigh_costs(self.masses(mixture.weights, mixture.rates))
        cost = self.minimise(values)
        return self.table(values), cost

    def optimal_costs(self, weights: Floats, rates: Floats) -> Floats:
        """Return the optimum for each of many mixtures: `weights[draw, k]`, `rates[draw, k, e]`."""
        draws = zip(weights, rates, strict=True)
        return np.array([self.minimise(self.weigh_costs(self.masses(*draw))) for draw in draws])

    def table(self, values: Floats) -> Table:
        """Return the strategy, as a tree, that attains what `minimise` left in `values`."""
        prices = np.array(self.structure.prices)
        experiment, child, price = _tree(values, self.sure, self._verdicts, prices, *self._setups)
        return Table(experiment, child, np.column_stack([price, price]))


def solve_lattice(problem: Problem) -> Solution:
    """Return the optimum of any structure of up to 16 experiments, under any distribution."""
    return Solution(*lattice_of(problem.structure).solve(problem.mixture))


def lattice_of(structure: Structure) -> Lattice:
    """Return the lattice of a structure of up to 16 experiments. Small ones are remembered."""
    n = len(structure.experiments)
    if n > MAX_EXPERIMENTS:
        raise TooLargeError(
            f"The recursion over outcomes takes up to {MAX_EXPERIMENTS} experiments, not {n}."
        )
    return _remembered(structure) if n <= 12 else _build(structure)


def _build(structure: Structure) -> Lattice:
    n = len(structure.experiments)
    outcomes, bits = _all_rows(n), 1 << np.arange(n, dtype=np.int32)
    verdict, allowed = structure.resolve(outcomes)
    sure = (allowed @ bits | np.where(verdict, SURE_TO_HOLD, SURE_TO_FAIL)).astype(np.int32)
    return Lattice(structure, outcomes, *_states(sure, n))


_remembered = lru_cache(maxsize=4)(_build)


@lru_cache
def _all_rows(n: int) -> NDArray[np.int8]:
    return (np.arange(1 << n)[:, None] >> np.arange(n) & 1).astype(np.int8)


@njit(cache=True)
def minimise(
    live: NDArray[np.int32],
    moves: NDArray[np.uint16],
    first_stride: NDArray[np.int32],
    values: Floats,
    charges: Floats | None,
) -> None:
    """Give each live state the least, over its moves, of the sum of its two children's values."""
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
def sets_run(n: int) -> NDArray[np.int32]:
    """Return, for each state of `n` experiments, the bits of those that have run."""
    ran, size = np.zeros(3**n, np.int32), 1
    for experiment in range(n):
        for state in range(size):
            ran[2 * size + state] = ran[state]
            ran[state] = ran[size + state] = ran[state] | 1 << experiment
        size *= 3
    return ran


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


@njit(cache=True)
def _chances(rates: Floats) -> Floats:
    chances, size = np.ones((len(rates), 3 ** rates.shape[1])), 1
    for experiment in range(rates.shape[1]):
        for k in range(len(rates)):
            passes = max(rates[k, experiment], LEAST_CHANCE)
            fails = max(1 - rates[k, experiment], LEAST_CHANCE)
            for state in range(size):
                chances[k, 2 * size + state] = chances[k, state]
                chances[k, size + state] = chances[k, state] * passes
                chances[k, state] *= fails
        size *= 3
    return chances


@njit(cache=True)
def _weigh(masses: Floats, set_costs: Floats, n: int) -> None:
    low, high = sets_run(n // 2), sets_run(n - n // 2)
    for i in range(len(high)):
        row, costs = masses[i * len(low) :], set_costs[high[i] << n // 2 :]
        for j in range(len(low)):
            row[j] *= costs[np.uint32(low[j])]


@njit(cache=True)
def _can_matter(verdicts: NDArray[np.int32], passed: int, unseen: int, bit: int) -> bool:
    """Say whether the experiment's outcome changes the verdict in some completion."""
    others = subset = unseen ^ bit
    while verdicts[passed | subset] == verdicts[passed | subset | bit]:
        if subset == 0:
            return False
        subset = (subset - 1) & others
    return True


@njit(cache=True)
def _tree(
    values: Floats,
    sure: NDArray[np.int32],
    verdicts: NDArray[np.int32],
    prices: Floats,
    setup_members: NDArray[np.int64],
    setup_prices: Floats,
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    n, most = len(prices), len(verdicts)
    experiment, child = np.empty(most, np.int32), np.empty((most, 2), np.int32)
    price, queue = np.empty(most), np.zeros((most, 3), np.int64)  # state, passed, unseen
    queue[0, 0], queue[0, 2] = len(values) - 1, most - 1
    node, count = 0, 0 if sure[-1] & DECIDED else 1
    while node < count:
        state, passed, unseen = queue[node, 0], queue[node, 1], queue[node, 2]
        # Among the best moves, take the first that can change the verdict, or else the first.
        best, stride, good_enough = -1, 1, values[state] + 1e-14 * abs(values[state])
        for e in range(n):
            allowed = sure[state] & unseen & 1 << e
            if allowed and values[state - stride] + values[state - 2 * stride] <= good_enough:
                if _can_matter(verdicts, passed, unseen, 1 << e):
                    best = e
                    break
                best = e if best < 0 else best
            stride *= 3
        experiment[node], price[node] = best, prices[best]
        for setup in range(len(setup_members)):
            if setup_members[setup] >> best & 1 and setup_members[setup] & ~unseen == 0:
                price[node] += setup_prices[setup]
        for outcome in range(2):
            after = state - (2 - outcome) * 3**best
            if sure[after] & DECIDED:
                child[node, outcome] = HOLDS if sure[after] & SURE_TO_HOLD else FAILS
            else:
                child[node, outcome], queue[count, 0] = count, after
                queue[count, 1], queue[count, 2] = passed | outcome << best, unseen ^ 1 << best
                count += 1
        node += 1
    return experiment[:count].copy(), child[:count].copy(), price[:count].copy()
