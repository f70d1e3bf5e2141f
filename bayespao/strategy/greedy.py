"""The greedy move in a state: the first of the best depth-first order on what is left.

Each gate is treated as if its inputs were independent. An input that several gates read, or a
set-up that several experiments need, is charged to each only in part. These are guesses that
steer a search; no guarantee rests on them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from bayespao.strategy.solution import Floats
from bayespao.strategy.wiring import AND, EXPERIMENT, GUARDED, OR, PARITY, THRESHOLD, Wiring

_CELLS = 48  # that a weighted sum is rounded to, unless it has more inputs than this

_GUESS = np.dtype(
    [
        ("chances", "f8", 2),  # of holding and of failing
        ("cost", "f8"),
        ("consulted", "f8"),  # the chance that the order gets to it, summed over its routes
        ("first", "i4"),  # the experiment that it would begin with
        ("open", "i4"),  # how many of its inputs are undecided
    ],
    align=True,
)
_INPUT = np.dtype([("to", "i8"), ("weight", "f8"), ("rank", "f8"), ("reach", "f8")])


class Guesses(NamedTuple):
    """Room for a record a signal, for each gate's open inputs in order, and for one tally."""

    signals: np.ndarray
    inputs: np.ndarray
    tally: Floats


def room_for_guesses(wiring: Wiring) -> Guesses:
    """Return empty guesses."""
    widest = int((wiring.wires["stop"] - wiring.wires["start"]).max())
    sizes = (len(wiring.wires), _GUESS), (len(wiring.links), _INPUT), (widest + _CELLS + 2, float)
    return Guesses(*(np.zeros(*size) for size in sizes))


def work_of_a_state(wiring: Wiring) -> float:
    """Return about how many steps it takes to settle and guess one state."""
    sums = wiring.wires[wiring.wires["kind"] == THRESHOLD]
    inputs, side = (
        sums["stop"] - sums["start"],
        np.minimum(sums["need"], sums["total"] - sums["need"]),
    )
    cells = inputs @ np.minimum(side, inputs.clip(_CELLS)) + wiring.chances.size
    return 40 + len(wiring.wires) + len(wiring.links) + len(wiring.diagram) / 4 + cells / 16


def depth_first_order(wiring: Wiring, guesses: Guesses) -> list[int]:
    """Return the experiments in the order that the last guess would meet them."""
    n, met, stack = len(wiring.chances) // 2, dict[int, None](), [wiring.root >> 1]
    starts, counts = wiring.wires["start"].tolist(), guesses.signals["open"].tolist()
    inputs = (guesses.inputs["to"] >> 1).tolist()
    while stack:
        if (signal := stack.pop()) not in met:
            met[signal] = None
            stack += reversed(inputs[starts[signal] : starts[signal] + counts[signal]])
    return [signal for signal in met if signal < n]


@njit(cache=True)
def guess(wiring: Wiring, guesses: Guesses) -> tuple[float, int]:
    """Return a guess at the cost still to pay in a marked residual, and the greedy move."""
    wires, links, signals, inputs = wiring.wires, wiring.links, guesses.signals, guesses.inputs
    for signal in range(len(wires)):
        this, own = wires[signal], signals[signal]
        if not this.wanted:
            continue
        if this.kind == EXPERIMENT:
            passes, fails, own.cost, own.first = 0.0, 0.0, this.price, signal
            for k in range(len(wiring.posterior)):
                passes += wiring.posterior[k] * wiring.chances[2 * signal, k]
                fails += wiring.posterior[k] * wiring.chances[2 * signal + 1, k]
            for link in range(this.start, this.stop):
                setup = wiring.setups[links[link].to]
                own.cost += 0 if setup.paid else setup.price / np.sqrt(setup.wanted)
        else:
            stop = this.start
            for link in range(this.start, this.stop):
                if wires[links[link].to >> 1].wanted:
                    inputs[stop].to, inputs[stop].weight = links[link].to, links[link].weight
                    stop += 1
            own.open = stop - this.start
            if this.kind == THRESHOLD:
                passes, fails = _threshold(this, own, signals, inputs, guesses.tally)
            else:
                passes, fails = _junction(this, own, signals, inputs)
        own.chances[0], own.chances[1] = passes, fails
        own.cost /= np.sqrt(this.wanted)
    return signals[wiring.root >> 1].cost, signals[wiring.root >> 1].first


@njit(cache=True, inline="always")
def _junction(
    gate: np.record, own: np.record, signals: np.ndarray, inputs: np.ndarray
) -> tuple[float, float]:
    """Order and cost an AND, an OR or a parity. A guard stays ahead of its experiment."""
    settling = np.int64(gate.kind != OR)
    if gate.kind in (AND, OR):
        _sort(signals, inputs, gate.start, gate.start + own.open, settling)
    own.cost, own.first = 0.0, signals[inputs[gate.start].to >> 1].first
    settled, going_on = 0.0, 1.0
    for i in range(gate.start, gate.start + own.open):
        below, side = signals[inputs[i].to >> 1], inputs[i].to & 1 ^ settling
        inputs[i].reach = 1.0 if gate.kind == PARITY else going_on
        own.cost += inputs[i].reach * below.cost
        flipped = settled * below.chances[side] if gate.kind == PARITY else 0.0
        settled += going_on * below.chances[side] - flipped
        going_on = going_on * below.chances[1 - side] + flipped
    odd = gate.kind == PARITY and (gate.lacks + own.open) % 2 == 0
    return (settled, going_on) if gate.kind == OR or odd else (going_on, settled)


@njit(cache=True)
def _threshold(
    gate: np.record, own: np.record, signals: np.ndarray, inputs: np.ndarray, tally: Floats
) -> tuple[float, float]:
    """Order and cost a weighted sum, starting as the optimum for k of n does."""
    start, stop, margin = gate.start, gate.start + own.open, -gate.lacks + 0.5
    for i in range(start, stop):
        margin += inputs[i].weight * signals[inputs[i].to >> 1].chances[inputs[i].to & 1]
    likely, needs = np.int64(margin < 0), (gate.lacks, gate.spare + 1)  # for holding and failing
    for side in (1 - likely, likely):
        _sort(signals, inputs, start, stop, side)
        weight = 0.0
        for i in range(start, stop if side != likely else start):
            inputs[i].reach, weight = weight < needs[side], weight + inputs[i].weight
    first = start
    while not inputs[first].reach:
        first += 1
    own.cost, own.first = 0.0, signals[inputs[first].to >> 1].first

    side = np.int64(needs[1] < needs[0])  # tally the side that needs less
    unit = max(1.0, needs[side] / max(_CELLS, own.open))
    need, whole = int(np.ceil(needs[side] / unit)), round((gate.lacks + gate.spare) / unit)
    for cell in range(need + 1):
        tally[cell] = cell == 0
    weight, seen, reached = 0.0, 0, 0.0
    for i in range(start, stop):
        below, literal = signals[inputs[i].to >> 1], inputs[i].to & 1 ^ side
        adds, stays, reach = below.chances[literal], below.chances[1 - literal], 0.0
        weight += inputs[i].weight
        step = round(weight / unit) - seen
        for cell in range(min(seen, need - 1), max(need - whole + seen, 0) - 1, -1):
            mass = tally[cell]
            reach, tally[cell] = reach + mass, mass * stays
            if cell + step < need:
                tally[cell + step] += mass * adds
            else:
                reached += mass * adds
        seen, inputs[i].reach, own.cost = seen + step, reach, own.cost + reach * below.cost
    return (1 - reached, reached) if side else (reached, 1 - reached)


@njit(cache=True, inline="always")
def _sort(signals: np.ndarray, inputs: np.ndarray, start: int, stop: int, side: int) -> None:
    """Shell-sort inputs by cost over the weight that they are expected to add to one side."""
    for i in range(start, stop):
        below = signals[inputs[i].to >> 1]
        gain = inputs[i].weight * below.chances[inputs[i].to & 1 ^ side]
        inputs[i].rank = below.cost / max(gain, 1e-200)
    gap = stop - start
    while gap > 1:
        gap = max(gap * 3 // 8, 1)
        for i in range(start + gap, stop):
            while i >= start + gap and inputs[i - gap].rank > inputs[i].rank:
                x, y, i = inputs[i - gap], inputs[i], i - gap
                x.to, y.to, x.weight, y.weight = y.to, x.to, y.weight, x.weight
                x.rank, y.rank, x.reach, y.reach = y.rank, x.rank, y.reach, x.reach


@njit(cache=True)
def rank_moves(wiring: Wiring, guesses: Guesses) -> None:
    """After a guess, set `consulted` for each move worth trying, and to -1 for other experiments.

    Take independent experiments that one AND or OR alone reads, with no set-up left to pay. Then,
    whatever the rest of the rule, some optimal strategy starts none of them before the one of
    best ratio: the Siblings Theorem of Greiner, Hayward, Jankowska and Molloy.
    """
    wires, links, signals, inputs = wiring.wires, wiring.links, guesses.signals, guesses.inputs
    for signal in range(len(wires)):
        signals[signal].consulted = signal == wiring.root >> 1 if wires[signal].wanted else -1
    for signal in range(len(wires) - 1, len(wiring.chances) // 2, -1):
        gate, has_better = wires[signal], False
        for i in range(gate.start, gate.start + (signals[signal].open if gate.wanted else 0)):
            below, own = wires[inputs[i].to >> 1], signals[inputs[i].to >> 1]
            own.consulted += signals[signal].consulted * inputs[i].reach
            if below.kind != EXPERIMENT:
                continue
            alone = gate.kind in (AND, OR) and below.wanted == len(wiring.posterior) == 1
            for link in range(below.start, below.stop):
                alone &= wiring.setups[links[link].to].paid
            if (alone and has_better) or (gate.kind == GUARDED and i > gate.start):
                own.consulted = -1
            has_better |= alone
