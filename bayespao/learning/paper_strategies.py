"""What the paper's two methods run on an item: a direct strategy, or every experiment."""

from collections.abc import Callable

import numpy as np

from bayespao.errors import BayesPAOError
from bayespao.learning.course import Lesson
from bayespao.strategy.orders import written_order
from bayespao.strategy.pursuit import Pursuit
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.table import BY_ORDER, FAILS, NO_TABLE, Step, make_table, tabulate
from bayespao.structure.histories import State
from bayespao.structure.progress import Progress
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.structure import Structure, unknown_name
from bayespao.structure.ways import Ways, find_ways

_MAX_WRITTEN_OUT = 20  # experiments; rows run several times faster through a table than by order


def direct_strategy(structure: DecisionStructure, experiment: str) -> Strategy:
    """Return a strategy that starts along path(e) and then runs e (section 3.3).

    Off that path and after it, the strategy goes on in written order. Like any strategy for a
    `Structure`, it skips an experiment that can no longer affect the verdict.

    Examples
    --------
    >>> import bayespao as bp
    >>> to_e6 = direct_strategy(bp.examples.hepatitis(), "e6")
    >>> to_e6.next({}), to_e6.next({"e2": True}), to_e6.next({"e2": False})
    ('e2', 'e6', 'e1')
    """
    ways = find_ways(structure)
    if experiment not in structure.experiments:
        raise BayesPAOError(f"{unknown_name(experiment, structure.experiments)}.")
    if experiment not in ways.open:
        ways.require_direct("Aiming at an experiment")
        raise BayesPAOError(
            f"No strategy runs {experiment!r}: it is never allowed while the verdict is open."
        )
    return aimed_at(structure, ways, experiment)


def aimed_at(structure: DecisionStructure, ways: Ways, experiment: str) -> Strategy:
    """Return the direct strategy for an experiment whose path leaves the verdict open."""
    route = (*ways.path(experiment), (experiment, True))
    if isinstance(structure, Structure):
        return _along(structure, route)

    def choose(state: State) -> str | None:
        step = len(state.history)
        if step < len(route) and state.history == route[:step]:
            return route[step][0]
        return next(iter(state.choices), None)

    return _listed(structure, ways.states[0], choose, "direct")


def _along(structure: Structure, route: History) -> Strategy:
    """Return the strategy that keeps to the route for as long as its steps can matter."""
    positions, prices = [], []
    pursuit = Pursuit(structure, NO_TABLE, [structure.index[name] for name, _ in route])
    for name, passed in route:
        position = structure.index[name]
        if pursuit.choose() != position:
            break
        positions.append(position)
        prices.append(pursuit.progress.price(position))
        pursuit.record(position, passed)
    child = np.full((len(positions), 2), BY_ORDER)
    for node, (_, passed) in enumerate(route[: len(positions)][:-1]):
        child[node, int(passed)] = node + 1
    table, order = make_table(positions, child, prices), written_order(structure).order
    direct = Strategy(structure, table, order=order, method="direct")
    if len(structure.experiments) <= _MAX_WRITTEN_OUT and direct.full_table:
        return Strategy(structure, direct.full_table, method="direct")
    return direct


def _listed(
    structure: DecisionStructure, start: State, choose: Callable[[State], str | None], method: str
) -> Strategy:
    """Write out what `choose` does in each history, until it answers None."""
    position = {name: i for i, name in enumerate(structure.experiments)}

    def node(state: State) -> State | bool:
        return bool(state.verdict) if choose(state) is None else state

    def step(state: State) -> Step[State]:
        name = choose(state) or ""
        failed, passed = state.after[name]
        costs = failed.cost - state.cost, passed.cost - state.cost
        return Step(position[name], costs, (node(failed), node(passed)))

    return Strategy(structure, tabulate(node(start), step), method=method)


def full_labelling(structure: DecisionStructure, ways: Ways, *, stored: bool) -> Lesson:
    """Return the oracle of section 3.2, which runs every experiment that may run.

    Where running one experiment rules out another, no legal history labels an item in full. Then
    the labels must be `stored`, and all are read, at no cost.
    """
    if isinstance(structure, Structure):
        return Lesson(written_order(structure), _any_allowed)

    def first_allowed(state: State) -> str | None:
        return next(iter(state.allowed), None)

    missed = _missed(ways.states)
    if missed is None:
        return Lesson(_listed(structure, ways.states[0], first_allowed, "oracle"))
    if not stored:
        raise BayesPAOError(
            f"The oracle of section 3.2 labels each item in full, but running the other checks "
            f"can rule out {missed!r}. Leave out checks and give items that hold every outcome."
        )
    n = len(structure.experiments)
    chain = make_table(np.arange(n), np.repeat([*range(1, n), FAILS], 2), np.zeros(n))
    return Lesson(Strategy(structure, chain, method="oracle"))


def _any_allowed(progress: Progress) -> int | None:
    unseen = (i for i, outcome in enumerate(progress.outcomes) if outcome is None)
    return next(filter(progress.may_run, unseen), None)


def _missed(states: list[State]) -> str | None:
    """Return an experiment that some strategy runs on an item where the oracle would not."""
    reached: dict[str, set[frozenset[tuple[str, bool]]]] = {}
    for state in states:
        for name in state.choices:
            reached.setdefault(name, set()).add(frozenset(state.history))
    walked = states[:1]
    for state in walked:
        if state.allowed:
            walked += state.after[state.allowed[0]]
            continue
        ran, contrary = dict(state.history), {(x, not passed) for x, passed in state.history}
        for name, histories in reached.items():
            if name not in ran and any(map(contrary.isdisjoint, histories)):
                return name
    return None
