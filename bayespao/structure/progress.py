"""One item's way through a structure: what is known, allowed and paid so far."""

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from bayespao.structure.structure import Structure


class Progress:
    """The state of one item. Experiments are given by position; get one from `Structure.start`.

    Recording an outcome touches only the gates that it decides, so a whole item takes time in
    proportion to the rule.
    """

    __slots__ = ("_lacks", "_paid", "_spare", "cost", "outcomes", "signals", "structure")

    def __init__(self, structure: "Structure") -> None:
        n, gates = len(structure.experiments), structure.circuit.gates
        self.structure = structure
        self.cost = 0.0
        self.outcomes: list[bool | None] = [None] * n
        self.signals: list[bool | None] = [None] * n + [True] + [None] * (len(gates) - 1)
        self._paid: set[int] = set()
        # A threshold gate holds when it lacks no weight, and fails when its spare weight is
        # overdrawn. A parity gate lacks its unseen inputs, and keeps their parity as its spare.
        self._lacks = [0] * n + [len(g.inputs) if g.need is None else g.need for g in gates]
        self._spare = [0] * n + [0 if g.need is None else sum(g.weights) - g.need for g in gates]

    def copy(self) -> Self:
        """Return a state that moves on without this one."""
        other = object.__new__(type(self))
        other.structure, other.cost = self.structure, self.cost
        other.outcomes, other.signals = self.outcomes[:], self.signals[:]
        other._lacks, other._spare, other._paid = self._lacks[:], self._spare[:], set(self._paid)
        return other

    @property
    def verdict(self) -> bool | None:
        """The verdict, or None while an unseen outcome could change it."""
        return self._known(self.structure.circuit.root)

    def may_run(self, experiment: int) -> bool | None:
        """Say whether its precondition is certain to hold, cannot hold, or is still open (None)."""
        return self._known(self.structure.circuit.guards[experiment])

    def price(self, experiment: int) -> float:
        """Return what it would cost now, with any set-up that is not yet paid."""
        price = self.structure.prices[experiment]
        for setup in self.structure.setups_of[experiment]:
            if setup not in self._paid:
                price += self.structure.setup_prices[setup]
        return price

    def charge(self, experiment: int) -> None:
        """Pay for a run of the experiment, without learning its outcome."""
        self.cost += self.price(experiment)
        self._paid.update(self.structure.setups_of[experiment])

    def record(self, experiment: int, passed: bool) -> list[int]:
        """Pay for a new experiment, take in its outcome, and return the signals it decides."""
        self.charge(experiment)
        circuit, signals = self.structure.circuit, self.signals
        lacks, spare, n = self._lacks, self._spare, len(self.outcomes)
        self.outcomes[experiment] = signals[experiment] = bool(passed)
        decided = [experiment]
        for signal in decided:
            for gate, weight, negated in circuit.readers[signal]:
                if signals[gate] is not None:
                    continue
                holds = signals[signal] != negated
                if circuit.gates[gate - n].need is None:
                    lacks[gate] -= 1
                    spare[gate] ^= holds
                    holds, done = bool(spare[gate]), lacks[gate] == 0
                elif holds:
                    lacks[gate] -= weight
                    done = lacks[gate] <= 0
                else:
                    spare[gate] -= weight
                    done = spare[gate] < 0
                if done:
                    signals[gate] = holds
                    decided.append(gate)
        return decided

    def standing(self, gates: list[int], setups: list[int]) -> list[int]:
        """Return the tallies of these gates' signals, and whether these set-ups are paid."""
        tallies = [tally[gate] for gate in gates for tally in (self._lacks, self._spare)]
        return tallies + [setup in self._paid for setup in setups]

    def _known(self, literal: int) -> bool | None:
        value = self.signals[literal >> 1]
        if value is None and literal >> 1 in self.structure.circuit.tangled:
            value = self.structure.diagram.decide(literal >> 1, self.outcomes)
        return None if value is None else value != literal & 1
