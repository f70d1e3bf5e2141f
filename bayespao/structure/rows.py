"""The verdicts and preconditions of many partly observed items at once."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bayespao.structure.circuit import Gate

if TYPE_CHECKING:
    from bayespao.structure.structure import Structure

type Cells = NDArray[np.int8]  # 1 yes, 0 no, -1 not known


def resolve_rows(structure: "Structure", rows: Cells) -> tuple[Cells, Cells]:
    """Return each row's verdict, and whether each experiment may run on it."""
    circuit = structure.circuit
    columns = np.ascontiguousarray(rows.T)
    # For each literal, the rows where it is certain to hold.
    certain = [side for column in columns for side in (column == 1, column == 0)]
    for gate in circuit.gates:
        certain += _gate_sides(gate, certain, len(rows))
    for signal in circuit.tangled if rows.min(initial=0) < 0 else ():
        holds, fails = certain[2 * signal : 2 * signal + 2]
        (unsettled,) = np.nonzero(~(holds | fails))
        if not len(unsettled):
            continue
        distinct, which = np.unique(rows[unsettled], axis=0, return_inverse=True)
        outcomes = np.array([False, True, None])[distinct].tolist()
        values = np.array([structure.diagram.decide(signal, row) for row in outcomes], float)
        holds[unsettled], fails[unsettled] = values[which] == 1, values[which] == 0

    def cells(literal: int) -> Cells:
        return 2 * certain[literal].view(np.int8) + certain[literal ^ 1].view(np.int8) - 1

    known = {literal: cells(literal) for literal in set(circuit.guards)}
    return cells(circuit.root), np.stack([known[guard] for guard in circuit.guards]).T


def _gate_sides(gate: Gate, certain: list[NDArray[np.bool_]], size: int) -> list[NDArray[np.bool_]]:
    """Return the rows where the gate is certain to hold, and to fail."""
    total = sum(gate.weights)
    won, lost = np.zeros((2, size), np.min_scalar_type(total))
    for literal, weight in zip(gate.inputs, gate.weights, strict=True):
        for tally, rows in ((won, certain[literal]), (lost, certain[literal ^ 1])):
            tally += rows if weight == 1 else rows.astype(tally.dtype) * weight
    if gate.need is None:
        seen, odd = won + lost == total, won % 2 == 1
        return [seen & odd, seen & ~odd]
    return [won >= gate.need, lost > total - gate.need]
