"""A fixed order, run on many rows at once.

Skipping an experiment that cannot matter changes nothing that can. So suppose that experiment `t`
of the order is seen at time `t`, and find when each gate is decided. An experiment runs if, at its
time, some route from it to the verdict is still undecided.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayespao.structure.circuit import Gate
from bayespao.structure.structure import Structure

type Flags = NDArray[np.bool_]
type Times = NDArray[np.int32]

_BEFORE, _NEVER = np.int32(-1), np.int32(1 << 30)
_CELLS_AT_ONCE = 1 << 22


def run_order(
    structure: Structure, order: Sequence[int], passed: Flags, known: Flags
) -> tuple[Flags, Flags]:
    """Return the verdict of each complete row, and the cells that run besides those `known`."""
    circuit = structure.circuit
    turn = np.argsort(order).astype(np.int32)
    tangled = circuit.root >> 1 in circuit.tangled
    size = len(circuit.uses) + (len(structure.diagram.nodes) if tangled else 0)
    verdict, ran = np.empty(len(passed), bool), np.empty_like(passed)
    for first in range(0, len(passed), at_once := max(256, _CELLS_AT_ONCE // size)):
        rows = slice(first, first + at_once)
        values, times = np.zeros((2, len(circuit.uses), len(passed[rows])), np.int32)
        values[: len(turn)], times[: len(turn)] = passed[rows].T, np.where(known[rows], -1, turn).T
        for signal, gate in circuit.numbered():
            values[signal], times[signal] = _decide(gate, values, times)
        holds = values[circuit.root >> 1]
        if tangled:
            times[circuit.root >> 1] = _exact_time(structure, values, times, holds)
        verdict[rows] = holds ^ circuit.root & 1
        ran[rows] = (_wanted_until(structure, times)[: len(turn)] >= turn[:, None]).T
    return verdict, ran


def _decide(gate: Gate, values: Times, times: Times) -> tuple[Flags | bool, Times | np.int32]:
    """Return the gate's value in each row, and the time from which its inputs show it."""
    if not gate.inputs:
        return True, _BEFORE
    literals = np.array(gate.inputs)
    true, when = values[literals >> 1] != (literals & 1)[:, None], times[literals >> 1]
    if gate.need is None:
        return true.sum(axis=0) % 2 == 1, when.max(axis=0)
    if gate.settled_by is not None:
        first = np.where(true == gate.settled_by, when, _NEVER).min(axis=0)
        return (first < _NEVER) == gate.settled_by, np.minimum(first, when.max(axis=0))
    total = sum(gate.weights)
    weights = np.array(gate.weights, np.min_scalar_type(total))
    holds = (weights[:, None] * true).sum(axis=0) >= gate.need
    arrival = when.argsort(axis=0)
    won = (weights[arrival] * np.take_along_axis(true == holds, arrival, axis=0)).cumsum(axis=0)
    last = np.where(holds, won >= gate.need, won > total - gate.need).argmax(axis=0)
    rows = np.arange(len(holds))
    return holds, when[arrival[last, rows], rows]


def _exact_time(structure: Structure, values: Times, times: Times, holds: Times) -> Times:
    """Return the time until which the diagram has a path to the other verdict."""
    diagram = structure.diagram
    until = [np.where(holds == leaf, _BEFORE, _NEVER) for leaf in (0, 1)]
    for experiment, low, high in diagram.nodes[2:]:
        taken = np.where(values[experiment], until[high], until[low])
        either = np.minimum(np.maximum(until[low], until[high]), times[experiment])
        until.append(np.maximum(taken, either))
    return until[diagram.roots[structure.circuit.root >> 1]]


def _wanted_until(structure: Structure, times: Times) -> Times:
    """Return the last time at which each signal has an undecided route to the verdict."""
    circuit = structure.circuit
    until = np.full_like(times, _BEFORE)
    until[circuit.root >> 1] = _NEVER
    for signal, gate in reversed(circuit.numbered()):
        inputs = [literal >> 1 for literal in gate.inputs]
        until[inputs] = np.maximum(until[inputs], np.minimum(until[signal], times[signal]))
    return np.minimum(until, times)
