"""The legal labelled experiment sequences of a small structure, listed."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bayespao.errors import TooLargeError
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.structure import Structure

MAX_HISTORIES = 200_000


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


def list_states(structure: DecisionStructure, among: Collection[str] | None = None) -> list[State]:
    """Return the legal histories, shortest first, that run only the experiments `among`.

    A `Structure` does not depend on order, so its histories with the same outcomes are one state.
    """
    any_order = isinstance(structure, Structure)
    known: dict[History | frozenset[tuple[str, bool]], State] = {}
    states: list[State] = []

    def state_of(history: History) -> State:
        key = frozenset(history) if any_order else history
        if key not in known:
            if len(states) == MAX_HISTORIES:
                raise TooLargeError(
                    f"The structure has over {MAX_HISTORIES:,} legal histories, too many to list. "
                    "Use fewer experiments, or a Structure in which each has one way to be reached."
                )
            ran = dict(history)
            allowed = tuple(x for x in structure.allowed(history) if x not in ran)
            known[key] = State(history, structure.result(history), structure.cost(history), allowed)
            states.append(known[key])
        return known[key]

    state_of(())
    for state in states:
        for name in state.allowed:
            if among is None or name in among:
                failed, passed = (state_of((*state.history, (name, x))) for x in (False, True))
                state.after[name] = failed, passed
    for state in reversed(states):
        if state.verdict is None:
            state.choices = tuple(filter(state.may_choose, state.allowed))
    return states
