"""A structure as arrays, on which compiled searches work out what is left of the rule.

The *residual* of some outcomes is the undecided part of the circuit that can still reach the
verdict, with the tallies of its gates and the set-ups that it has yet to pay. Outcomes with the
same residual have the same future.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from bayespao.strategy.solution import LEAST_CHANCE, Floats, Problem
from bayespao.structure.circuit import Gate

EXPERIMENT, AND, OR, GUARDED, THRESHOLD, PARITY = range(6)  # GUARDED is a guard AND its experiment
OPEN, UNCLEAR = -1, 2  # values besides 0 and 1; UNCLEAR is too close to call with rounded weights

_WIRE = np.dtype(
    [
        ("kind", "i1"),
        ("value", "i1"),
        ("start", "i4"),  # a gate's inputs, or an experiment's set-ups, as a range of `links`
        ("stop", "i4"),
        ("guard", "i4"),
        ("root", "i4"),  # its node in the diagram, if gates alone may not show its value
        ("wanted", "i4"),  # by how many gates of the residual
        ("slack", "i4"),  # the most by which rounding has moved its tallies
        ("need", "i8"),
        ("total", "i8"),
        ("lacks", "i8"),  # as in `Progress`
        ("spare", "i8"),
        ("price", "f8"),
    ],
    align=True,
)
_LINK = np.dtype([("to", "i8"), ("weight", "i8")])
_SETUP = np.dtype([("price", "f8"), ("paid", "?"), ("wanted", "i4")], align=True)


class Wiring(NamedTuple):
    """A problem, and room for one state of it. Searches overwrite the state as they go.

    Attributes
    ----------
    wires, links, setups
        A record for each signal, for each input and use of a set-up, and for each set-up.
    diagram
        The nodes of the structure's diagram, each with room for the values that it can reach.
    chances, prior, posterior
        The chance of each literal in each class, and the classes' weights before and in the state.
    """

    wires: np.ndarray
    links: np.ndarray
    setups: np.ndarray
    diagram: NDArray[np.int32]
    root: int
    chances: Floats
    prior: Floats
    posterior: Floats


def wire(problem: Problem) -> Wiring:
    """Return the arrays of a problem."""
    structure, circuit, mixture = problem.structure, problem.structure.circuit, problem.mixture
    n, gates = len(circuit.guards), [_in_64_bits(gate) for gate in circuit.gates]
    links = [[(setup, 0) for setup in setups] for setups in structure.setups_of]
    links += [list(zip(gate.inputs, gate.weights, strict=True)) for gate in gates]
    wires = np.zeros(len(links), _WIRE)
    wires["stop"] = np.cumsum([len(x) for x in links])
    wires["start"][1:], wires["value"], wires["root"] = wires["stop"][:-1], OPEN, -1
    wires["price"][:n], wires["guard"][:n] = structure.prices, circuit.guards
    kinds = {False: AND, True: OR, None: THRESHOLD}
    wires["kind"][n:] = [PARITY if x.need is None else kinds[x.settled_by] for x in circuit.gates]
    wires["kind"][[value >> 1 for value in circuit.values if value >> 1 > n]] = GUARDED
    wires["need"][n:] = [gate.need or 0 for gate in gates]
    wires["total"][n:] = [sum(gate.weights) for gate in gates]
    pairs = zip(gates, circuit.gates, strict=True)
    wires["slack"][n:] = [0 if gate is exact else len(gate.inputs) + 2 for gate, exact in pairs]

    diagram = np.zeros((len(structure.diagram.nodes) if circuit.tangled else 0, 4), np.int32)
    if circuit.tangled:
        diagram[:, :3], diagram[:2, 3] = structure.diagram.nodes, (1, 2)
        wires["root"][[*circuit.tangled]] = [structure.diagram.roots[x] for x in circuit.tangled]
    setups = np.zeros(len(structure.setups), _SETUP)
    setups["price"] = structure.setup_prices
    chances = np.stack([mixture.rates.T, 1 - mixture.rates.T], axis=1).reshape(2 * n, -1)
    return Wiring(
        wires,
        np.array([link for group in links for link in group], _LINK),
        setups,
        diagram,
        circuit.root,
        np.ascontiguousarray(chances.clip(LEAST_CHANCE)),
        mixture.weights.copy(),
        mixture.weights.copy(),
    )


def _in_64_bits(gate: Gate) -> Gate:
    shift = sum(gate.weights).bit_length() - 61
    if shift <= 0 or gate.need is None:
        return gate
    return Gate(gate.inputs, tuple(w >> shift for w in gate.weights), gate.need >> shift)


@njit(cache=True)
def forget(wiring: Wiring) -> None:
    """Return to the state in which nothing has run."""
    for experiment in range(len(wiring.chances) // 2):
        wiring.wires[experiment].value = OPEN
    for setup in wiring.setups:
        setup.paid = False
    for k in range(len(wiring.prior)):
        wiring.posterior[k] = wiring.prior[k]


@njit(cache=True, inline="always")
def observe(wiring: Wiring, literal: int) -> tuple[float, float]:
    """Take in an outcome, and return its price and its chance."""
    experiment, posterior = wiring.wires[literal >> 1], wiring.posterior
    experiment.value, price, chance = 1 - literal % 2, experiment.price, 0.0
    for link in range(experiment.start, experiment.stop):
        setup = wiring.setups[wiring.links[link].to]
        price, setup.paid = price + setup.price * (not setup.paid), True
    for k in range(len(posterior)):
        posterior[k] *= wiring.chances[literal, k]
        chance += posterior[k]
    for k in range(len(posterior)):
        posterior[k] /= chance
    return price, chance


@njit(cache=True)
def settle(wiring: Wiring) -> int:
    """Give each gate its value and tallies, and return the verdict, OPEN or UNCLEAR."""
    wires, links, diagram = wiring.wires, wiring.links, wiring.diagram
    for node in range(2, len(diagram)):
        seen = wires[diagram[node, 0]].value
        on_fail, on_pass = diagram[diagram[node, 1], 3], diagram[diagram[node, 2], 3]
        diagram[node, 3] = on_fail * (seen != 1) | on_pass * (seen != 0)
    for signal in range(len(wiring.chances) // 2, len(wires)):
        gate, won, lost = wires[signal], 0, 0
        for link in range(gate.start, gate.stop):
            value, negated = wires[links[link].to >> 1].value, links[link].to & 1
            won += links[link].weight * (value == 1 - negated)
            lost += links[link].weight * (value == negated)
        if gate.kind == PARITY:
            gate.lacks, gate.value = won % 2, won % 2 if won + lost == gate.total else OPEN
        else:
            gate.lacks, gate.spare = gate.need - won, gate.total - gate.need - lost
            gate.value = 1 if gate.lacks <= 0 else 0 if gate.spare < 0 else OPEN
            if min(abs(gate.lacks), abs(gate.spare)) < gate.slack:
                return UNCLEAR
        if gate.root >= 0 and diagram[gate.root, 3] != 3:
            gate.value = diagram[gate.root, 3] - 1
    verdict = wires[wiring.root >> 1].value
    return OPEN if verdict == OPEN else verdict ^ wiring.root & 1


@njit(cache=True)
def residual(wiring: Wiring) -> tuple[np.int64, np.int64, int]:
    """Mark the residual of a settled state. Return a 128-bit digest, and its experiments' number.

    Under a mixture the digest also covers the classes' weights, roughly.
    """
    wires, links, setups = wiring.wires, wiring.links, wiring.setups
    for signal in range(len(wires)):
        wires[signal].wanted = signal == wiring.root >> 1
    for setup in setups:
        setup.wanted = 0
    digest, left = (np.uint64(0), np.uint64(0)), 0
    for signal in range(len(wires) - 1, -1, -1):
        this = wires[signal]
        if this.value != OPEN:
            this.wanted = 0
        if not this.wanted:
            continue
        digest = _absorb(digest, signal)
        if this.kind >= THRESHOLD:
            digest = _absorb(digest, this.lacks)
        left += this.kind == EXPERIMENT
        for link in range(this.start, this.stop):
            if this.kind == EXPERIMENT:
                setups[links[link].to].wanted += 1
            else:
                wires[links[link].to >> 1].wanted += 1
    for setup in setups:
        digest = _absorb(digest, np.int64(setup.wanted > 0 and setup.paid))
    for weight in wiring.posterior:
        digest = _absorb(digest, round(6 * np.sqrt(weight * len(wiring.posterior))))
    return np.int64(digest[0]), np.int64(digest[1]), left


@njit(cache=True, inline="always")
def _absorb(digest: tuple[np.uint64, np.uint64], word: int) -> tuple[np.uint64, np.uint64]:
    """Stir a word into two hashes, with the multipliers of SplitMix64."""
    one = (digest[0] + np.uint64(word) + np.uint64(1)) * np.uint64(0xBF58476D1CE4E5B9)
    two = (digest[1] ^ np.uint64(word) ^ one >> np.uint64(17)) * np.uint64(0x94D049BB133111EB)
    return one ^ one >> np.uint64(31), two ^ two >> np.uint64(29)
