"""Binary decision diagrams of a circuit's signals, built by OxiDD and kept as plain lists."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, product
from operator import xor
from typing import TYPE_CHECKING

from bayespao.errors import TooLargeError
from bayespao.structure.circuit import Circuit, Gate

if TYPE_CHECKING:
    from oxidd.bdd import BDDFunction, BDDManager

MAX_NODES = 1 << 20

_CACHE = 1 << 18  # results of operations; with too few, one operation can take exponential time


@dataclass(frozen=True, eq=False)
class Diagram:
    """Nodes 0 and 1 are false and true; every other one is (experiment, if failed, if passed).

    A node comes after its children. `roots` gives the node of each signal that was asked for.
    """

    nodes: list[tuple[int, int, int]]
    roots: dict[int, int]

    def decide(self, signal: int, outcomes: Sequence[bool | None]) -> bool | None:
        """Return the signal's value if no outcome still unseen could change it."""
        stack, seen = [self.roots[signal]], set()
        while stack:
            node = stack.pop()
            if node in seen:
                continue
            seen.add(node)
            if node > 1:
                experiment, *children = self.nodes[node]
                outcome = outcomes[experiment]
                stack += children if outcome is None else [children[outcome]]
            elif 1 - node in seen:
                return None
        return 1 in seen

    def probability(self, signal: int, rates: Sequence[float]) -> tuple[float, float]:
        """Return the chances that the signal fails and holds, for independent experiments."""
        fails, holds = [1.0, 0.0], [0.0, 1.0]
        for experiment, low, high in self.nodes[2 : self.roots[signal] + 1]:
            p = rates[experiment]
            fails.append((1 - p) * fails[low] + p * fails[high])
            holds.append((1 - p) * holds[low] + p * holds[high])
        return fails[self.roots[signal]], holds[self.roots[signal]]


def build_diagram(
    circuit: Circuit,
    signals: Iterable[int],
    *,
    order: Sequence[int] | None = None,
    max_nodes: int = MAX_NODES,
) -> Diagram:
    """Return the diagram of these signals, which reads the experiments in `order` if given."""
    wanted = list(signals)
    natural, used = _depth_first(circuit, wanted)
    # Above its prerequisites an experiment adds one node to theirs; below, it copies them all. But
    # where preconditions cross, the natural order is often far smaller.
    guarded = any(guard != circuit.true for guard in circuit.guards)
    orders = [order] if order is not None else [natural[::-1], natural] if guarded else [natural]
    for capacity, candidate in product(sorted({min(1 << 16, max_nodes), max_nodes}), orders):
        with suppress(MemoryError):  # OxiDD raises one when its table is full
            return _build(circuit, wanted, used, candidate, capacity)
    raise TooLargeError(
        f"The rule's decision diagram passes the limit of {max_nodes:,} nodes. Round its weights, "
        "or write the experiments that belong together next to each other."
    )


def _build(
    circuit: Circuit, signals: list[int], used: set[int], order: Sequence[int], capacity: int
) -> Diagram:
    from oxidd.bdd import BDDManager

    manager = BDDManager(capacity, _CACHE, 1)
    manager.add_vars(len(order))
    functions = {experiment: manager.var(level) for level, experiment in enumerate(order)}
    for signal, gate in circuit.numbered():
        if signal in used:
            inputs = [~functions[x >> 1] if x & 1 else functions[x >> 1] for x in gate.inputs]
            functions[signal] = _apply(manager, gate, inputs, capacity)

    numbers = {manager.false(): 0, manager.true(): 1}
    nodes = [(-1, 0, 0), (-1, 1, 1)]
    stack = [functions[signal] for signal in signals]
    while stack:
        function = stack.pop()
        if function not in numbers and (children := function.cofactors()):
            high, low = children
            if low in numbers and high in numbers:
                numbers[function] = len(nodes)
                nodes.append((order[function.node_var() or 0], numbers[low], numbers[high]))
            else:
                stack += [function, low, high]
    return Diagram(nodes, {signal: numbers[functions[signal]] for signal in signals})


def _depth_first(circuit: Circuit, signals: list[int]) -> tuple[list[int], set[int]]:
    """Return the experiments under these signals as they are first met, and all signals met."""
    n, met, stack = len(circuit.guards), dict[int, None](), signals[::-1]
    while stack:
        signal = stack.pop()
        if signal not in met:
            met[signal] = None
            if signal >= n:
                stack += [x >> 1 for x in reversed(circuit.gates[signal - n].inputs)]
    return [signal for signal in met if signal < n], set(met)


def _apply(
    manager: "BDDManager", gate: Gate, inputs: list["BDDFunction"], capacity: int
) -> "BDDFunction":
    """Return the gate's function, built from the bottom of the diagram up."""
    terms = sorted(zip(inputs, gate.weights, strict=True), key=lambda t: t[0].node_level() or 0)
    false, true = manager.false(), manager.true()
    if gate.need is None:
        return reduce(xor, (function for function, _ in reversed(terms)), false)
    # For each input, the weights that may still be needed when it is reached undecided.
    needs, size = [{gate.need}], 0
    after = [*accumulate((weight for _, weight in reversed(terms)), initial=0)][-2::-1]
    for (_, weight), left in zip(terms, after, strict=True):
        needs.append({x for need in needs[-1] for x in (need, need - weight) if 0 < x <= left})
        size += len(needs[-1])
        if size > capacity:
            raise MemoryError
    below: dict[int, BDDFunction] = {}
    for (function, weight), level in zip(reversed(terms), needs[-2::-1], strict=True):
        below = {
            need: function.ite(
                true if need <= weight else below.get(need - weight, false), below.get(need, false)
            )
            for need in level
        }
    return below.get(gate.need, true)
