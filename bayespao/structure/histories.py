"""The legal labelled experiment sequences of a small structure, listed."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from bayespao.arguments import number
from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.structure import Structure, unknown_name

MAX_HISTORIES = 200_000
NO_STRATEGY = (
    "No strategy always reaches a verdict: each meets a history where result is None and "
    "allowed is empty. Give such histories a result."
)


@dataclass(slots=True, eq=False)
class State:
    """A legal history and what may follow it, past the verdict too.

    Attributes
    ----------
    allowed
        The experiments that the precedence relation lets run.
    choices
        Those that a strategy may run: the verdict is open, and no outcome leads to a dead end.
    after
        The states after a failure and after a pass of each allowed experiment that was followed.
    """

    history: History
    verdict: bool | None
    cost: float
    allowed: tuple[str, ...]
    choices: tuple[str, ...] = ()
    after: dict[str, tuple["State", "State"]] = field(default_factory=dict)

    def may_choose(self, name: str) -> bool:
        """Say whether a verdict can still be reached after either outcome of `name`."""
        return all(s.verdict is not None or s.choices for s in self.after.get(name, ()))


def require_structure(structure: object) -> None:
    """Raise an error unless this is a `Structure`, or has the members of a decision structure."""
    if not isinstance(structure, Structure | DecisionStructure):
        raise BayesPAOError(f"structure is {structure!r:.80}; give a Structure.")


def checked_result(structure: DecisionStructure, history: History) -> bool | None:
    """Return the structure's verdict, refusing anything but True, False and None."""
    verdict = structure.result(history)
    if verdict is not None and not isinstance(verdict, bool | np.bool_):
        raise BayesPAOError(f"The result of {history} is {verdict!r}; give True, False or None.")
    return None if verdict is None else bool(verdict)


def checked_allowed(structure: DecisionStructure, history: History) -> tuple[str, ...]:
    """Return the allowed experiments that have not run, in the structure's order."""
    allowed, names = set(structure.allowed(history)), structure.experiments
    for name in allowed.difference(names):
        raise BayesPAOError(f"In allowed({history}), {unknown_name(name, names)}.")
    allowed -= dict(history).keys()
    return tuple(name for name in names if name in allowed)


def checked_cost(structure: DecisionStructure, history: History, before: float) -> float:
    """Return the cost so far, refusing one below what was spent `before` the last step."""
    cost = structure.cost(history)
    plainly_right = type(cost) in (int, float) and before <= cost < np.inf
    return float(cost) if plainly_right else number(f"The cost of {history}", cost, low=before)


def list_states(structure: DecisionStructure, among: Collection[str] | None = None) -> list[State]:
    """Return the legal histories, shortest first, that run only the experiments `among`.

    A `Structure` does not depend on order, so its histories with the same outcomes are one state.
    """
    any_order = isinstance(structure, Structure)
    known: dict[History | frozenset[tuple[str, bool]], State] = {}
    states: list[State] = []

    def state_of(history: History, before: float) -> State:
        key = frozenset(history) if any_order else history
        if key not in known:
            if len(states) == MAX_HISTORIES:
                raise TooLargeError(
                    f"The structure has over {MAX_HISTORIES:,} legal histories, too many to list. "
                    "Use fewer experiments, or a Structure in which each has one way to be reached."
                )
            known[key] = State(
                history,
                checked_result(structure, history),
                checked_cost(structure, history, before),
                checked_allowed(structure, history),
            )
            states.append(known[key])
        return known[key]

    state_of((), 0.0)
    for state in states:
        for name in state.allowed:
            if among is None or name in among:
                longer = ((*state.history, (name, x)) for x in (False, True))
                failed, passed = (state_of(history, state.cost) for history in longer)
                state.after[name] = failed, passed
    for state in reversed(states):
        if state.verdict is None:
            state.choices = tuple(filter(state.may_choose, state.allowed))
    if among is None and states[0].verdict is None and not states[0].choices:
        raise BayesPAOError(NO_STRATEGY)
    return states
