"""How experiments are reached: path(e), D(e) and ρ(e) of Greiner and Orponen."""

import heapq
import math
from collections.abc import Mapping

from bayespao.errors import BayesPAOError
from bayespao.structure.histories import State, list_states, require_structure
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.structure import Structure, as_rates, unknown_name
from bayespao.structure.ways import Ways, find_ways

MAX_GATEKEEPERS = 8
_SEARCH_WORK = 20_000


def is_tree_like(structure: DecisionStructure) -> bool:
    """Say whether each experiment has one path that allows it (Definition 2).

    Paths that differ only in order count as one, so ``requires={"c": "a & b"}`` is tree-like:
    running `a` and `b` first is the surest way to `c`, which is all that Figure 4 needs.

    Examples
    --------
    >>> is_tree_like(Structure("c", dict(a=1, b=1, c=1), requires={"c": "a | b"}))
    False
    """
    return not find_ways(structure).several


def path(structure: DecisionStructure, experiment: str) -> History | None:
    """Return path(e), the outcomes that allow the experiment, or None if none do (Definition 2).

    Examples
    --------
    >>> path(Structure("c", dict(a=1, b=1, c=1), requires={"b": "~a", "c": "b"}), "c")
    (('a', False), ('b', True))
    """
    ways = find_ways(structure)
    if experiment not in structure.experiments:
        raise BayesPAOError(f"{unknown_name(experiment, structure.experiments)}.")
    if experiment in ways.several:
        raise BayesPAOError(
            f"No single path says when {experiment!r} may run: the structure is not tree-like "
            "(Definition 2). reach_probabilities and remaining_costs need no paths."
        )
    return ways.path(experiment) if experiment in ways.single else None


def remaining_costs(structure: DecisionStructure) -> dict[str, float]:
    """Return D(e), the most that can be spent from each experiment on (Definition 6).

    Set-ups count unless path(e) has paid them, and D(e) is 0 if `e` is never allowed. Where
    preconditions exclude one another or offer a choice, and name more than 8 experiments in all,
    the result is an upper bound, for which every theorem of the paper still holds.

    Examples
    --------
    >>> remaining_costs(Structure("b | c", dict(a=1, b=2, c=4), requires={"b": "a", "c": "~a"}))
    {'a': 5.0, 'b': 2.0, 'c': 4.0}
    """
    return remainders_of(structure, find_ways(structure))


def remainders_of(structure: DecisionStructure, ways: Ways) -> dict[str, float]:
    """Return D(e), given the structure's paths."""
    if not isinstance(structure, Structure):
        return _listed_remainders(structure, ways.states)
    gatekeepers = {name for names in structure.prerequisites.values() for name in names}
    if len(gatekeepers) <= MAX_GATEKEEPERS and not _can_all_run(structure, ways):
        return _listed_remainders(structure, list_states(structure, gatekeepers))
    remainders = dict.fromkeys(structure.experiments, 0.0)
    for name in [*ways.single, *ways.several]:
        paid = ways.open.get(name, 0.0)
        if name in ways.single and name not in ways.open:
            paid = structure.cost(ways.path(name))
        remainders[name] = max(structure.total_cost - paid, structure.costs[name])
    return remainders


def _can_all_run(structure: Structure, ways: Ways) -> bool:
    """Say whether each experiment has a single path, and one item can be on all of them."""
    steps = {step for way in ways.single.values() for step in way.steps}
    return len(ways.single) == len(structure.experiments) and len(dict(steps)) == len(steps)


def _listed_remainders(structure: DecisionStructure, states: list[State]) -> dict[str, float]:
    remainders = dict.fromkeys(structure.experiments, 0.0)
    most: dict[State, float] = {}
    for state in reversed(states):
        ends = {name: max(most[s] for s in after) for name, after in state.after.items()}
        # Experiments that were not followed allow nothing further, so they can come last.
        rest = tuple((name, True) for name in state.allowed if name not in ends)
        with_rest = structure.cost(state.history + rest) if rest else state.cost
        most[state] = max([with_rest, *ends.values()])
        for name in state.allowed:
            remainder = float(ends.get(name, most[state]) - state.cost)
            remainders[name] = max(remainders[name], remainder)
    return remainders


def reach_probabilities(structure: DecisionStructure, p: Mapping[str, float]) -> dict[str, float]:
    """Return ρ(e), the greatest chance that any strategy runs each experiment (Definition 7).

    That is the chance of path(e), or 0 if the path decides the verdict, since a strategy stops
    there. With several paths it is NP-hard (Theorem 2), and is found by listing the outcomes of
    the experiment's prerequisites.

    Examples
    --------
    >>> either = Structure("c", dict(a=1, b=1, c=1), requires={"c": "a | b"})
    >>> reach_probabilities(either, dict(a=0.5, b=0.5, c=0.9))
    {'a': 1.0, 'b': 1.0, 'c': 0.75}
    """
    require_structure(structure)
    rates = dict(zip(structure.experiments, as_rates(structure, p).tolist(), strict=True))
    if not isinstance(structure, Structure):
        states = list_states(structure)
        return {name: _best_chance(states, name, rates) for name in rates}
    ways = find_ways(structure)
    along: dict[str | None, float] = {None: 1.0}
    for name, way in ways.single.items():
        chances = (rates[x] if passed else 1 - rates[x] for x, passed in way.steps)
        along[name] = along[way.after] * math.prod(chances)
    reach = {name: along[name] if name in ways.open else 0.0 for name in rates}
    for name in ways.several:
        reach[name] = _best_chance(list_states(structure, _ancestors(structure, name)), name, rates)
    return reach


def _ancestors(structure: Structure, name: str) -> set[str]:
    found = {name}
    for other in reversed(structure.written_order):
        if other in found:
            found.update(structure.prerequisites.get(other, ()))
    return found - {name}


def _best_chance(states: list[State], target: str, rates: dict[str, float]) -> float:
    best: dict[State, float] = {}
    for state in reversed(states):
        onward = (
            (1 - rates[name]) * best[failed] + rates[name] * best[passed]
            for name, (failed, passed) in state.after.items()
            if name in state.choices
        )
        best[state] = 1.0 if target in state.choices else max(onward, default=0.0)
    return best[states[0]]


def cost_floor(structure: DecisionStructure) -> float:
    """Return a cost that every strategy pays on every item, whatever the probabilities.

    It is the cost of the cheapest verdict. A search too long to finish gives what it has proved.

    Examples
    --------
    >>> cost_floor(Structure("atleast(2, a, b, c)", dict(a=1, b=2, c=4)))
    3.0
    """
    arrange = sorted if isinstance(structure, Structure) else list
    queue: list[tuple[float, History]] = [(structure.cost(()), ())]
    seen: set[History] = set()
    cost = queue[0][0]
    while queue:
        cost, history = heapq.heappop(queue)
        if structure.result(history) is not None or len(seen) > _SEARCH_WORK:
            break
        for name in set(structure.allowed(history)).difference(dict(history)):
            for passed in (False, True):
                longer = tuple(arrange((*history, (name, passed))))
                if longer not in seen:
                    seen.add(longer)
                    heapq.heappush(queue, (structure.cost(longer), longer))
    return float(cost)
