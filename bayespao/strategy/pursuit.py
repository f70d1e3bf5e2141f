"""Going on by a fixed order, skipping what is barred or can no longer matter.

An experiment *can matter* while some route from it to the verdict, through the rule or through a
precondition, passes only undecided gates. This is what short-circuit code would skip. It depends
on the structure alone, so a saved order always runs the same way.
"""

from collections.abc import Hashable, Sequence
from typing import Self

from bayespao.errors import TooLargeError
from bayespao.strategy.table import Step, Table, diagram_table, tabulate
from bayespao.structure.diagram import build_diagram
from bayespao.structure.structure import Structure

ALWAYS_UNROLLED = 14  # experiments

_MAX_UNROLLING = 5_000_000  # nodes times the size of a state: a fraction of a second
_MAX_DIAGRAM = 1 << 19


class Pursuit:
    """An item's progress, with a place in a strategy's table and then in its order.

    Outcomes may come from off the strategy's path, and may be lost. The order must put
    prerequisites first, so that one pass over it reaches the verdict.
    """

    __slots__ = ("_node", "_order", "_place", "_table", "_wanted", "lost", "progress")

    def __init__(self, structure: Structure, table: Table, order: Sequence[int]) -> None:
        self.progress = structure.start()
        self.lost: frozenset[int] = frozenset()
        self._table, self._node = table, 0 if len(table.experiment) else -1
        self._order, self._place = order, 0
        self._wanted = structure.circuit.uses[:]  # by undecided gates that can matter

    def copy(self) -> Self:
        """Return a pursuit that moves on without this one."""
        other = object.__new__(type(self))
        other.progress, other._wanted, other.lost = self.progress.copy(), self._wanted[:], self.lost
        other._table, other._node = self._table, self._node
        other._order, other._place = self._order, self._place
        return other

    def record(self, experiment: int, passed: bool) -> None:
        """Pay for an experiment and take in its outcome."""
        wanted, n = self._wanted, len(self.progress.outcomes)
        gates = self.progress.structure.circuit.gates
        dropped = [signal for signal in self.progress.record(experiment, passed) if wanted[signal]]
        for signal in dropped:
            wanted[signal] = 0
        for signal in dropped:
            for literal in gates[signal - n].inputs if signal >= n else ():
                if wanted[literal >> 1]:
                    wanted[literal >> 1] -= 1
                    if not wanted[literal >> 1]:
                        dropped.append(literal >> 1)

    def choose(self) -> int | None:
        """Return the experiment to run; None once decided, or when nothing left can decide."""
        if self.progress.verdict is not None:
            return None
        while self._node >= 0:
            experiment = int(self._table.experiment[self._node])
            if self._worth_running(experiment):
                return experiment
            passed = self.progress.outcomes[experiment]
            self._node = self._table.child[self._node, 1 if passed else 0]
        for self._place in range(self._place, len(self._order)):  # noqa: B020
            if self._worth_running(self._order[self._place]):
                return self._order[self._place]
        return None

    def any_allowed(self) -> int | None:
        """Return an experiment that may run and has not been tried, whether it matters or not."""
        untried = (x for x in self._order if self.progress.outcomes[x] is None)
        return next((x for x in untried if x not in self.lost and self.progress.may_run(x)), None)

    def _worth_running(self, experiment: int) -> bool:
        wanted = self._wanted[experiment] > 0 and experiment not in self.lost
        return wanted and self.progress.may_run(experiment) is True

    def future(self, counters: list[int], setups: list[list[int]]) -> Hashable:
        """Return a key that is equal for pursuits which will do and pay the same from here on."""
        wanted = self._wanted
        standing = self.progress.standing(
            [signal for signal in counters if wanted[signal]],
            [s for s, members in enumerate(setups) if any(wanted[x] for x in members)],
        )
        return self._node, bytes(map(bool, wanted)), *standing


def unroll(structure: Structure, table: Table, order: Sequence[int]) -> Table | None:
    """Return a table that does all that this table and order do, or None if it is too large."""
    most = _MAX_UNROLLING // (len(structure.circuit.uses) + 200)
    if len(structure.experiments) > ALWAYS_UNROLLED and len(table.child) > most // 16:
        return None
    try:
        if not len(table.experiment) and _skips_all_that_is_irrelevant(structure):
            root = structure.circuit.root
            found = build_diagram(
                structure.circuit, [root >> 1], order=order, max_nodes=_MAX_DIAGRAM
            )
            return diagram_table(found, root, structure.prices)
        if structure.circuit.n_used > most:
            return None
        return _follow(structure, Pursuit(structure, table, order), most)
    except TooLargeError:
        return None


def _skips_all_that_is_irrelevant(structure: Structure) -> bool:
    """Say whether an order on a large structure is just the decision diagram in that order."""
    circuit = structure.circuit
    plain = not structure.setups and all(w == 1 for gate in circuit.gates for w in gate.weights)
    return len(structure.experiments) > ALWAYS_UNROLLED and plain and max(circuit.uses) == 1


def _follow(structure: Structure, start: Pursuit, max_nodes: int) -> Table:
    circuit = structure.circuit
    counters = [signal for signal, gate in circuit.numbered() if gate.settled_by is None]
    setups = [[structure.index[x] for x in s["experiments"]] for s in structure.setups.values()]
    waiting: dict[Hashable, Pursuit] = {}

    def state(pursuit: Pursuit) -> Hashable:
        if pursuit.choose() is None:
            return pursuit.progress.verdict
        key = pursuit.future(counters, setups)
        waiting[key] = pursuit
        return key

    def step(key: Hashable) -> Step[Hashable]:
        on_fail = waiting.pop(key)
        on_pass, experiment = on_fail.copy(), on_fail.choose() or 0
        price = on_fail.progress.price(experiment)
        on_fail.record(experiment, False)
        on_pass.record(experiment, True)
        return Step(experiment, (price, price), (state(on_fail), state(on_pass)))

    return tabulate(state(start), step, max_nodes=max_nodes)
