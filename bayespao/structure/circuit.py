"""A rule and its preconditions as one circuit of threshold and parity gates.

A *signal* is an experiment's own outcome (numbered by its position) or a gate (numbered after
them, inputs first). A *literal* is twice a signal, plus one if it is negated.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_MAX_TRACED = 1 << 29  # experiments times signals, three bits each; past it all count as tangled


class Gate(NamedTuple):
    """Holds when its true inputs weigh `need` or more; if `need` is None, when they are odd."""

    inputs: tuple[int, ...]
    weights: tuple[int, ...]
    need: int | None

    @property
    def settled_by(self) -> bool | None:
        """The value with which one input settles it: True for OR, False for AND, else None."""
        if self.need == 1:
            return True
        return False if self.need == len(self.inputs) == sum(self.weights) > 0 else None


class Builder:
    """Makes gates in a normal form, and never the same one twice."""

    def __init__(self, n_experiments: int) -> None:
        self.n_experiments = n_experiments
        self.gates: dict[Gate, int] = {}
        self.true = self._literal(Gate((), (), 0))

    def _literal(self, gate: Gate) -> int:
        return self.gates.setdefault(gate, 2 * (self.n_experiments + len(self.gates)))

    def at_least(self, need: int, terms: Iterable[tuple[int, int]]) -> int:
        """Return the literal for: the true ones of these (literal, weight) weigh `need` or more."""
        signed: dict[int, int] = {}
        for literal, weight in terms:
            if literal & 1:  # w * ~x = w - w * x
                need, weight = need - weight, -weight
            signed[literal & ~1] = signed.get(literal & ~1, 0) + weight
        need -= signed.pop(self.true, 0)
        need -= sum(weight for weight in signed.values() if weight < 0)
        if need <= 0:
            return self.true
        inputs = tuple(literal + (weight < 0) for literal, weight in signed.items() if weight)
        weights = [min(abs(weight), need) for weight in signed.values() if weight]
        if sum(weights) < need:
            return self.true ^ 1
        if len(inputs) == 1:
            return inputs[0]
        if sum(weights) - min(weights) < need:
            weights, need = [1] * len(inputs), len(inputs)
        unit = math.gcd(*weights)
        return self._literal(Gate(inputs, tuple(w // unit for w in weights), -(-need // unit)))

    def all_of(self, literals: Sequence[int]) -> int:
        """Return the literal for their AND."""
        distinct = dict.fromkeys(literals, 1)
        return self.at_least(len(distinct), distinct.items())

    def any_of(self, literals: Sequence[int]) -> int:
        """Return the literal for their OR."""
        return self.at_least(1, dict.fromkeys(literals, 1).items())

    def odd_of(self, literals: Sequence[int]) -> int:
        """Return the literal for their XOR."""
        odd = [x for x, times in Counter(x & ~1 for x in literals).items() if times % 2]
        flip = (sum(x & 1 for x in literals) + (self.true in odd)) % 2
        inputs = tuple(x for x in odd if x != self.true)
        if len(inputs) < 2:
            return (inputs[0] if inputs else self.true ^ 1) ^ flip
        return self._literal(Gate(inputs, (1,) * len(inputs), None)) ^ flip


@dataclass(frozen=True, eq=False)
class Circuit:
    """The verdict and the preconditions, as functions of the experiments' own outcomes.

    Attributes
    ----------
    gates
        Gate `g` is signal `len(guards) + g`. Gate 0 has no inputs and always holds.
    guards
        For each experiment, the literal that says it may run.
    values
        For each experiment, the literal that rules see: it may run and it passes.
    root
        The literal of the verdict.
    """

    gates: tuple[Gate, ...]
    guards: tuple[int, ...]
    values: tuple[int, ...]
    root: int

    @property
    def true(self) -> int:
        """The literal that always holds: the guard of an experiment with no precondition."""
        return 2 * len(self.guards)

    def numbered(self) -> list[tuple[int, Gate]]:
        """Return each gate with its signal, inputs first."""
        return list(enumerate(self.gates, len(self.guards)))

    @cached_property
    def readers(self) -> list[list[tuple[int, int, int]]]:
        """For each signal, the (gate's signal, weight, negation) of each input that reads it."""
        readers: list[list[tuple[int, int, int]]] = [[] for _ in self.guards + self.gates]
        for signal, gate in self.numbered():
            for literal, weight in zip(gate.inputs, gate.weights, strict=True):
                readers[literal >> 1].append((signal, weight, literal & 1))
        return readers

    @cached_property
    def uses(self) -> list[int]:
        """For each signal, how many of the gates under the verdict read it; 1 for the verdict."""
        uses = [0] * (len(self.guards) + len(self.gates))
        uses[self.root >> 1] = 1
        for signal, gate in reversed(self.numbered()):
            for literal in gate.inputs if uses[signal] else ():
                uses[literal >> 1] += 1
        return uses

    @property
    def n_used(self) -> int:
        """How many experiments the verdict reads, directly or through a precondition."""
        return sum(map(bool, self.uses[: len(self.guards)]))

    def routes(self, literals: Iterable[int]) -> tuple[list[int], list[int]]:
        """Count, up to 2, the routes from each signal to these literals, and give their senses.

        A sense has bit 1 if some route keeps the signal's sign, and bit 2 if some route flips it.
        """
        counts, senses = ([0] * (len(self.guards) + len(self.gates)) for _ in range(2))
        for literal in set(literals):
            counts[literal >> 1] += 1
            senses[literal >> 1] |= 1 << (literal & 1)
        for signal, gate in reversed(self.numbered()):
            if sense := senses[signal]:
                kept = 3 if gate.need is None else sense
                for literal in gate.inputs:
                    counts[literal >> 1] = min(2, counts[literal >> 1] + counts[signal])
                    senses[literal >> 1] |= (0, 2, 1, 3)[kept] if literal & 1 else kept
        return counts, senses

    @cached_property
    def tangled(self) -> frozenset[int]:
        """The verdict and guards, as signals, that may be decided before their gates show it.

        Gate-by-gate evaluation misses that ``a & b | a & ~b`` holds once ``a`` passes. It is exact
        when every experiment reaches the signal by one route, or in one sense.
        """
        targets = {self.root, *self.guards}
        counts, senses = self.routes(targets)
        suspects = [i for i in range(len(self.guards)) if counts[i] > 1 and senses[i] == 3]
        if not suspects:
            return frozenset()
        signals = {literal >> 1 for literal in targets}
        if len(suspects) * len(counts) > _MAX_TRACED:
            return frozenset(signal for signal in signals if signal > len(self.guards))
        # For each signal, the suspects that reach it kept, flipped, and more than once.
        reach = [(0, 0, 0)] * len(counts)
        for bit, i in enumerate(suspects):
            reach[i] = (1 << bit, 0, 0)
        for signal, gate in self.numbered():
            kept = flipped = repeated = 0
            for literal in gate.inputs:
                same, other, twice = reach[literal >> 1]
                repeated |= twice | (kept | flipped) & (same | other)
                kept |= other if literal & 1 else same
                flipped |= same if literal & 1 else other
            if gate.need is None:
                kept = flipped = kept | flipped
            reach[signal] = (kept, flipped, repeated)
        return frozenset(s for s in signals if reach[s][0] & reach[s][1] & reach[s][2])
