"""The way to each experiment: Definition 2's path(e), for all the experiments at once."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bayespao.errors import BayesPAOError
from bayespao.structure.diagram import Diagram, build_diagram
from bayespao.structure.histories import State, list_states, require_structure
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.structure import Structure


class Way(NamedTuple):
    """path(e) is path(`after`), if that is an experiment, and then `steps`.

    Sharing the parent's path keeps a chain of n preconditions to n steps in all.
    """

    after: str | None
    steps: History


class Ways(NamedTuple):
    """The paths of a structure.

    Attributes
    ----------
    single
        The way to each experiment that has exactly one, parents first.
    several
        The experiments that have more. One that is in neither is never allowed.
    open
        The cost of path(e), for each experiment that a strategy can go straight to.
    roundabout
        The experiments that strategies reach, but never by their path alone.
    states
        All the histories, where the paths were found by listing them.
    """

    single: dict[str, Way]
    several: list[str]
    open: dict[str, float]
    roundabout: list[str]
    states: list[State]

    def path(self, name: str) -> History:
        """Return path(e) of an experiment that has a single way."""
        parts = [self.single[name]]
        while (parent := parts[-1].after) is not None:
            parts.append(self.single[parent])
        return tuple(step for way in reversed(parts) for step in way.steps)

    def require_direct(self, what: str) -> None:
        """Refuse `what` unless every experiment that a strategy can reach has a direct strategy."""
        if self.several:
            fault = (
                f"no single path says when {self.several[0]!r} may run, so the structure is not "
                "tree-like (Definition 2)"
            )
        elif self.roundabout:
            fault = f"no strategy can go straight along the path to {self.roundabout[0]!r}"
        else:
            return
        raise BayesPAOError(
            f"{what} needs a direct strategy for each experiment, but {fault}. In general no "
            "efficient algorithm can even estimate the chance of reaching an experiment, unless "
            "RP = NP (Theorem 2 of Greiner and Orponen). Label every item in full instead: "
            "pao(method='paper-oracle') and sample_size(method='paper') need no paths."
        )


def find_ways(structure: DecisionStructure) -> Ways:
    """Return the paths of a `Structure` of any size, or of a small decision structure."""
    require_structure(structure)
    if isinstance(structure, Structure):
        single, several = _read_preconditions(structure)
        return Ways(single, several, dict(_open_paths(structure, single)), [], [])
    return _listed_ways(structure, list_states(structure))


def _read_preconditions(structure: Structure) -> tuple[dict[str, Way], list[str]]:
    """Return the single ways, and the experiments with several."""
    circuit, names = structure.circuit, structure.experiments
    simple = {circuit.true: Way(None, ())}
    for name, guard, value in zip(names, circuit.guards, circuit.values, strict=True):
        if value >> 1 != circuit.true >> 1:
            simple[value] = Way(name, ((name, True),))
        if guard == circuit.true:  # a guarded experiment also counts as failed when barred
            simple[value ^ 1] = Way(name, ((name, False),))
    compound = {guard >> 1 for guard in circuit.guards if guard not in simple}
    diagram = build_diagram(circuit, sorted(compound)) if compound else Diagram([], {})
    rank = {structure.index[name]: i for i, name in enumerate(structure.written_order)}

    single: dict[str, Way] = {}
    several: dict[str, None] = {}
    for position in rank:
        name, guard = names[position], circuit.guards[position]
        if way := simple.get(guard):
            if way.after is None or way.after in single:
                single[name] = way
            elif way.after in several:
                several[name] = None
        elif diagram.roots[guard >> 1] != guard & 1:
            needed = _only_route(diagram, guard)
            if needed is None:
                several[name] = None
            else:
                steps = tuple((names[i], needed[i]) for i in sorted(needed, key=rank.__getitem__))
                single[name] = Way(None, steps)
    return single, list(several)


def _only_route(diagram: Diagram, literal: int) -> dict[int, bool] | None:
    """Return the outcomes that make a satisfiable literal hold, or None if there is a choice."""
    node, barred, needed = diagram.roots[literal >> 1], literal & 1, {}
    while node > 1:
        experiment, low, high = diagram.nodes[node]
        if barred not in (low, high):
            return None
        needed[experiment] = low == barred
        node = high if low == barred else low
    return needed


def _open_paths(structure: Structure, single: dict[str, Way]) -> Iterator[tuple[str, float]]:
    """Yield each experiment whose path leaves the verdict open, with that path's cost."""
    below: dict[str | None, dict[History, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, way in single.items():
        below[way.after][way.steps].append(name)
    # An entry holds a state, whether it is the last one to need that state, and where to go.
    start = structure.start()
    stack = [(start, i == 0, *entry) for i, entry in enumerate(below[None].items())]
    while stack:
        before, is_last, steps, names = stack.pop()
        progress = before if is_last else before.copy()
        for name, passed in steps:
            progress.record(structure.index[name], passed)
        if progress.verdict is None:
            yield from ((name, progress.cost) for name in names)
            onward = [entry for name in names for entry in below[name].items()]
            stack += [(progress, i == 0, *entry) for i, entry in enumerate(onward)]


def _listed_ways(structure: DecisionStructure, states: list[State]) -> Ways:
    """Return the paths of a structure from the list of all its histories."""
    ways = Ways({}, [], {}, [], states)
    # A structure may allow nothing once its verdict is in; that says nothing about paths.
    telling = [state for state in states if state.verdict is None or state.allowed]
    for name in structure.experiments:
        first = next((state for state in telling if name in state.allowed), None)
        if first is None:
            continue
        if not _is_the_path(first.history, name, telling):
            ways.several.append(name)
            continue
        ways.single[name] = Way(None, first.history)
        if _can_follow(states[0], (*first.history, (name, True))):
            ways.open[name] = first.cost
        elif any(name in state.choices for state in states):
            ways.roundabout.append(name)
    return ways


def _is_the_path(path: History, name: str, states: list[State]) -> bool:
    """Say whether `name` is allowed just when `path` has occurred: in its order, or in any."""
    steps, own = set(path), {(name, False), (name, True)}
    waiting = [state for state in states if own.isdisjoint(state.history)]
    return all((name in s.allowed) == steps.issubset(s.history) for s in waiting) or all(
        (name in s.allowed) == (tuple(x for x in s.history if x in steps) == path) for s in waiting
    )


def _can_follow(state: State, steps: History) -> bool:
    for name, passed in steps:
        if name not in state.choices:
            return False
        state = state.after[name][passed]
    return True
