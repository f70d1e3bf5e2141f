"""The optimum of any small structure under any distribution, by one sweep over partial outcomes.

A *state* gives each experiment a digit in base 3: 0 failed, 1 passed, 2 not run. A decided state
is worth its chance times its cost, and any other the least, over the experiments not run, of its
two children's sum. A state that breaks a precondition starts at infinity and stays there, as each
of its moves has a child that breaks it too. So the sweep needs no branches, and vectorises.

States that differ only in the first six experiments make a *row*. Their 64 complete outcomes are
the bits of a word, so whether a state is decided or legal is one mask.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.errors import TooLargeError
from bayespao.strategy.solution import LEAST_CHANCE, Floats, Problem, Solution
from bayespao.strategy.table import FAILS, Table, make_table
from bayespao.structure.structure import Structure

MAX_EXPERIMENTS = 16

_ROW = 6  # experiments
_ROWS_AT_ONCE = 81  # that fit in a processor's cache

type Words = NDArray[np.uint64]


class Sweep(NamedTuple):
    """A structure laid out for the sweep. Get one from `sweep_of`.

    Attributes
    ----------
    doubts
        By row, the completions in which the verdict may not fail, may not hold, and in which each
        experiment may be barred.
    completions, ran
        By place in a row, the state's completions, and the set of experiments run.
    verdicts, set_costs
        The verdict of each of the 2ⁿ complete outcomes, and the cost of each set of experiments.
    """

    doubts: Words
    completions: Words
    ran: NDArray[np.int32]
    verdicts: NDArray[np.int8]
    set_costs: Floats

    def values(self, weights: Floats, rates: Floats) -> Floats:
        """Return each state's least expected cost times its chance. The last is the optimum."""
        high, low = (
            state_chances(rates[:, _ROW:]) * weights[:, None],
            state_chances(rates[:, :_ROW]),
        )
        costs = self.set_costs.reshape(-1, min(len(self.set_costs), 1 << _ROW)).take(self.ran, 1)
        values = np.empty((len(self.doubts), len(self.ran)))
        if independent := len(weights) == 1:
            costs *= low
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, len(values)))
            if not independent:
                np.matmul(high[:, rows].T, low, out=values[rows])
            scales = high[0] if independent else high[0, :0]
            _sweep(self, costs, scales, values, rows.start, rows.stop)
        return values.ravel()


def solve_lattice(problem: Problem) -> Solution:
    """Return the optimum of any structure of up to 16 experiments."""
    structure, sweep = problem.structure, sweep_of(problem.structure)
    values = sweep.values(problem.mixture.weights, problem.mixture.rates)
    return Solution(_table(structure, *_tree(sweep, values)), float(values[-1]))


def complete_outcomes(structure: Structure) -> NDArray[np.int8]:
    """Return all 2ⁿ complete rows. Row `x` has the bits of `x`, lowest first."""
    if (n := len(structure.experiments)) > MAX_EXPERIMENTS:
        raise TooLargeError(
            f"The recursion over outcomes takes up to {MAX_EXPERIMENTS} experiments, not {n}."
        )
    return _all_rows(n)


@lru_cache
def _all_rows(n: int) -> NDArray[np.int8]:
    return (np.arange(1 << n) >> np.arange(n)[:, None] & 1).astype(np.int8).T


@lru_cache(maxsize=4)
def sweep_of(structure: Structure) -> Sweep:
    """Return the layout of a structure. The last few are remembered."""
    outcomes = complete_outcomes(structure)
    verdicts, allowed = structure.resolve(outcomes)
    doubts = np.vstack([verdicts == 1, verdicts == 0, allowed.T == 0])
    words = np.packbits(np.tile(doubts, max(64 // len(outcomes), 1)), 1, "little").view("<u8")
    by_row, within = _or_over_completions(words.T), _row_layout(min(outcomes.shape[1], _ROW))
    return Sweep(by_row, *within, verdicts, set_costs(structure))


def set_costs(structure: Structure) -> Floats:
    """Return the cost of running each set of experiments."""
    costs = np.zeros(1 << len(structure.prices))
    for e, price in enumerate(structure.prices):
        costs[1 << e : 2 << e] = costs[: 1 << e] + price
    for users, price in _setups(structure):
        costs += price * (np.arange(len(costs)) & users != 0)
    return costs


def _setups(structure: Structure) -> list[tuple[int, float]]:
    index, setups = structure.index, structure.setups.values()
    return [(sum(1 << index[name] for name in x["experiments"]), x["cost"]) for x in setups]


@lru_cache
def _row_layout(n: int) -> tuple[Words, NDArray[np.int32]]:
    bits = np.uint64(1) << np.arange(1 << n, dtype=np.uint64)
    return _or_over_completions(bits[:, None]).ravel(), sets_run(n)


def _table(
    structure: Structure, experiment: np.ndarray, child: np.ndarray, ran: np.ndarray
) -> Table:
    prices = np.array(structure.prices)[experiment]
    for users, price in _setups(structure):
        prices += price * ((users >> experiment & 1 == 1) & (users & ran == 0))
    return make_table(experiment, child, prices)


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
def state_chances(rates: Floats) -> Floats:
    """Return the chance of each state's outcomes, at each row of rates."""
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


def _or_over_completions(words: Words) -> Words:
    """Turn words by complete outcome into their OR by state, a digit at a time."""
    width, blocks = words.shape[1], np.ascontiguousarray(words)
    while len(blocks) > 1:
        blocks = np.hstack([blocks[::2], blocks[1::2], blocks[::2] | blocks[1::2]])
    return blocks.reshape(-1, width)


@njit(cache=True)
def _sweep(
    sweep: Sweep, costs: Floats, scales: Floats, values: Floats, start: int, stop: int
) -> None:
    """Solve some rows. They hold their states' chances, unless `scales` and `costs` give those."""
    doubts, completions, ran = sweep.doubts, sweep.completions, sweep.ran
    n, flat = doubts.shape[1] - 2, values.reshape(-1)
    for i in range(start, stop):
        row, ran_above, barred, needed = values[i], 0, np.uint64(0), i == len(values) - 1
        digits, stride = i, 1
        for e in range(_ROW, n):
            if digits % 3 < 2:
                ran_above, barred = ran_above | 1 << e - _ROW, barred | doubts[i, 2 + e]
                before = i + (2 - digits % 3) * stride
                needed |= doubts[before, 0] != 0 and doubts[before, 1] != 0
            digits, stride = digits // 3, stride * 3
        if not needed:
            continue
        cost, holds, fails = costs[ran_above], doubts[i, 0], doubts[i, 1]
        if len(scales):
            row[:] = scales[i]
        for j in range(len(row)):
            undecided = (completions[j] & holds != 0) & (completions[j] & fails != 0)
            value = row[j] * cost[j]
            row[j] = np.inf if undecided | (completions[j] & barred != 0) else value
        for e in range(min(n, _ROW)):
            barred = doubts[i, 2 + e]
            for j in range(len(row) if barred else 0):
                row[j] = np.inf if (completions[j] & barred != 0) & (ran[j] >> e & 1) else row[j]
        if holds and fails:
            for e in range(n - _ROW):
                if not ran_above >> e & 1:
                    _relax(flat, i * len(row), 3**e * len(row), len(row))
            _sweep_row(flat, i * len(row), len(row))


@njit(cache=True)
def _sweep_row(values: Floats, start: int, size: int) -> None:
    """Relax each block of a row against the two before it, on first coming to it."""
    if size < 27:
        for at in range(start, start + size):
            for stride in (1, 3):
                _relax(values, at, stride, (at - start) // stride % 3 // 2)
        return
    for block in range(size // 27):
        at, width, digits = start + 27 * block, 27, block
        while digits and digits % 3 == 0:
            width, digits = 3 * width, digits // 3
        if digits % 3 == 2:
            _relax(values, at, width, width)
        _nine(values, at)  # spelled out, so that the compiler keeps these in registers
        _nine(values, at + 9)
        _relax(values, at + 18, 9, 9)
        _nine(values, at + 18)


@njit(cache=True, inline="always")
def _nine(values: Floats, at: int) -> None:
    _relax(values, at + 2, 1, 1)
    _relax(values, at + 5, 1, 1)
    _relax(values, at + 6, 3, 3)
    _relax(values, at + 8, 1, 1)


@njit(cache=True)
def _relax(values: Floats, at: int, stride: int, count: int) -> None:
    """Let `count` states from `at` run the experiment whose digit is worth `stride`."""
    unseen, step = np.uint64(at), np.uint64(stride)
    for j in range(np.uint64(count)):
        both, best = (
            values[unseen + j - step] + values[unseen + j - step - step],
            values[unseen + j],
        )
        values[unseen + j] = both if both < best else best


@njit(cache=True)
def _can_matter(verdicts: NDArray[np.int8], passed: int, unseen: int, bit: int) -> bool:
    """Say whether the experiment's outcome changes the verdict in some completion."""
    others = subset = unseen ^ bit
    while verdicts[passed | subset] == verdicts[passed | subset | bit]:
        if subset == 0:
            return False
        subset = (subset - 1) & others
    return True


@njit(cache=True)
def _undecided(sweep: Sweep, state: int) -> bool:
    doubts, completions = sweep.doubts[state // 3**_ROW], sweep.completions[state % 3**_ROW]
    return doubts[0] & completions != 0 and doubts[1] & completions != 0


@njit(cache=True)
def _tree(sweep: Sweep, values: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the best strategy's nodes: the experiment, the children, and the set run before."""
    n, most = sweep.doubts.shape[1] - 2, len(sweep.verdicts)
    experiment, child = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    queue = np.empty((most, 3), np.int64)  # state, passed, ran
    queue[0, 0], queue[0, 1], queue[0, 2] = len(values) - 1, 0, 0
    node, count = 0, np.int64(_undecided(sweep, len(values) - 1))
    while node < count:
        state, passed, ran = queue[node, 0], queue[node, 1], queue[node, 2]
        # Among the best moves, take the first that can change the verdict, or else the first.
        best, stride, good_enough = -1, 1, values[state] * (1 + 1e-14)
        for e in range(n):
            if (
                not ran >> e & 1
                and values[state - stride] + values[state - 2 * stride] <= good_enough
            ):
                if _can_matter(sweep.verdicts, passed, most - 1 ^ ran, 1 << e):
                    best = e
                    break
                best = e if best < 0 else best
            stride *= 3
        experiment[node] = best
        for outcome in range(2):
            after = state - (2 - outcome) * 3**best
            if _undecided(sweep, after):
                child[node, outcome], queue[count, 0] = count, after
                queue[count, 1], queue[count, 2] = passed | outcome << best, ran | 1 << best
                count += 1
            else:
                child[node, outcome] = FAILS - sweep.verdicts[passed | outcome << best]
        node += 1
    return experiment[:count], child[:count], queue[:count, 2]
