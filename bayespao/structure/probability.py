"""The chance that a rule holds, when it reads each experiment once."""

from collections.abc import Sequence

import numpy as np

from bayespao.structure.circuit import Circuit, Gate

_MAX_WEIGHT = 1_000_000

type Chances = tuple[float, float]  # of failing and of holding, each exact however small


def read_once_chances(circuit: Circuit, rates: Sequence[float]) -> Chances | None:
    """Return the chances of the verdict's signal gate by gate, or None where that is not exact."""
    routes, _ = circuit.routes([circuit.root])
    gates = [(signal, gate) for signal, gate in circuit.numbered() if routes[signal]]
    if max(routes) > 1 or any((gate.need or 0) > _MAX_WEIGHT for _, gate in gates):
        return None
    chances = {signal: (1 - p, p) for signal, p in enumerate(rates)}
    for signal, gate in gates:
        inputs = [chances[x >> 1][::-1] if x & 1 else chances[x >> 1] for x in gate.inputs]
        chances[signal] = _gate_chances(gate, inputs)
    return chances[circuit.root >> 1]


def _gate_chances(gate: Gate, inputs: list[Chances]) -> Chances:
    if gate.need is None:
        even, odd = 1.0, 0.0
        for fails, holds in inputs:
            even, odd = even * fails + odd * holds, even * holds + odd * fails
        return even, odd
    if gate.need == 0:
        return 0.0, 1.0
    to_fail = sum(gate.weights) - gate.need + 1
    if to_fail < gate.need:  # count failures instead: a long AND then needs one cell
        return _gate_chances(gate._replace(need=to_fail), [x[::-1] for x in inputs])[::-1]
    short, reached = np.zeros(gate.need), 0.0  # the chance of each total short of the need
    short[0] = 1
    for (fails, holds), weight in zip(inputs, gate.weights, strict=True):
        moved, room = short * holds, max(gate.need - weight, 0)
        reached += moved[room:].sum()
        short *= fails
        short[weight:] += moved[:room]
    return float(short.sum()), float(reached)
