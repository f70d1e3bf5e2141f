"""The user's three functions: calling them a family at a time, and saying what went wrong."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from functools import partial
from math import inf
from numbers import Real
from typing import Any, NamedTuple, NoReturn

from bayespao.errors import BayesPAOError
from bayespao.search.nodes import name

type Successors = Callable[[Any], Iterable[tuple[Any, float]]]


class Problem(NamedTuple):
    """What the loop calls, a state at a time."""

    successors: Successors
    heuristic: Callable[[Any], Any]
    is_goal: Callable[[Any], Any]


class InBulk:
    """Looks ahead at each family, so that its estimates come from one batch or from an executor.

    The loop still asks for one state at a time, so the order of the search cannot change.
    """

    def __init__(
        self, given: Problem, seen: Container[Hashable], executor: Executor | None
    ) -> None:
        self.given, self.seen = given, seen
        self.ask = self._batch if executor is None else partial(executor.map, given.heuristic)
        self.goals: dict[Hashable, Any] = {}
        self.answers: dict[Hashable, Any] = {}
        self.problem = Problem(self._successors, self.answers.pop, self.goals.pop)

    def prepare(self, states: Iterable[Hashable]) -> None:
        """Test and estimate the given new states, ahead of the loop's asking."""
        for state in states:
            with noting("is_goal", state):
                self.goals[state] = self.given.is_goal(state)
        if wanted := [state for state, reached in self.goals.items() if not reached]:
            answers = self.ask(wanted)
            for state in wanted:
                with noting("the heuristic", state):
                    self.answers[state] = next(answers)

    def _successors(self, state: Hashable) -> list[tuple[Any, float]]:
        edges = listed_edges(state, self.given.successors(state))
        new: dict[Hashable, None] = {}
        for edge in edges:
            with suppress(TypeError, ValueError):  # The loop says what is wrong with the edge.
                child, step = edge
                if child not in self.seen and step < inf:
                    new[child] = None
        self.prepare(new)
        return edges

    def _batch(self, states: list[Hashable]) -> Iterator[Any]:
        with noting("the heuristic", states, many=True):
            answer = self.given.heuristic(list(states))
            listed = isinstance(answer, Iterable) and not isinstance(answer, Mapping)
            answers = list(answer) if listed and getattr(answer, "ndim", 1) > 0 else []
        if len(answers) != len(states):
            raise BayesPAOError(
                f"The heuristic gave {name(answer)} for the {len(states)} states {name(states)}; "
                "with batched=True, return a sequence of one answer for each state."
            )
        return iter(answers)


def noted(error: Exception, function: str, state: object, *, many: bool = False) -> None:
    """Add to a user's exception a note of where it was raised, unless one says so already."""
    notes = getattr(error, "__notes__", ())
    if not isinstance(error, BayesPAOError) and not any(" for the state" in x for x in notes):
        error.add_note(f"Raised by {function} for the state{'s' * many} {name(state)}.")


@contextmanager
def noting(function: str, state: object, *, many: bool = False) -> Iterator[None]:
    """Say of any exception that a user's function raises which state it was called for."""
    try:
        yield
    except Exception as error:
        noted(error, function, state, many=many)
        raise


def checked_state(state: Any) -> Hashable:
    """Return the state if it can be hashed."""
    try:
        hash(state)
    except TypeError:
        raise BayesPAOError(
            f"The state {name(state)} cannot be hashed, so a search cannot recognise it again; "
            "use a hashable form, such as a tuple, a frozenset or a frozen dataclass."
        ) from None
    return state


def start_is_goal(is_goal: Callable[[Any], Any], start: Hashable) -> bool:
    """Test the start. A score in place of a truth value is most likely the heuristic's."""
    with noting("is_goal", start):
        answer = is_goal(start)
        if isinstance(answer, float | list) or (isinstance(answer, Real) and answer not in (0, 1)):
            raise BayesPAOError(
                f"is_goal gave {name(answer)} for the state {name(start)}; return True or False. "
                "The arguments are start, successors, heuristic and is_goal, in that order."
            )
        return bool(answer)


def listed_edges(state: Any, edges: Iterable[tuple[Any, float]] | None) -> list[tuple[Any, float]]:
    """Return what `successors` gave as a list."""
    if edges is None:
        _refuse_shape(state, None)
    return list(edges)


def check_edges(state: Any, edges: Iterable[Any]) -> None:
    """Say what is wrong with the first bad edge, if there is one."""
    for edge in edges:
        try:
            child, step = edge
        except (TypeError, ValueError):
            _refuse_shape(state, edge)
        checked_state(child)
        with suppress(TypeError, ValueError, OverflowError):
            if step >= 0 and float(step) >= 0:
                continue
        raise BayesPAOError(
            f"The step from the state {name(state)} to {name(child)} costs {name(step)}; "
            "give an int or a float of at least 0."
        ) from None


def _refuse_shape(state: Any, given: object) -> NoReturn:
    raise BayesPAOError(
        f"successors gave {name(given)} for the state {name(state)}; "
        "give pairs of (child, step_cost), or an empty list where there are none."
    ) from None
