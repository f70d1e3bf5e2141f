"""Calls of the user's heuristic, and their answers as an estimate and a noise for each node."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from math import inf
from statistics import median_low
from typing import TYPE_CHECKING, Any

from bayespao.arguments import number
from bayespao.errors import BayesPAOError
from bayespao.inference.shrinkage import LARGEST
from bayespao.search.nodes import DEAD_END, Nodes, name

if TYPE_CHECKING:
    from bayespao.inference.error_model import ErrorModel

type Noise = float | Callable[[Any], float] | None

BORROWED = 30
"""Degrees of freedom that a node's repeats borrow from the other repeats at its depth."""


def read_answer(answer: object, state: object) -> tuple[float, int, float]:
    """Return the mean of a heuristic's finite estimates, their count and their sum of squares."""
    try:
        if isinstance(answer, str | bytes | Mapping):
            raise TypeError
        is_many = isinstance(answer, Iterable) and getattr(answer, "ndim", 1) > 0
        values = list(map(float, answer)) if is_many else [float(answer)]  # type: ignore
    except (TypeError, ValueError):
        values = []
    if not values or not all(value > -inf for value in values):
        raise BayesPAOError(
            f"The heuristic gave {name(answer)} for the state {name(state)}; "
            "return a number or a sequence of numbers, with infinity for a dead end."
        )
    values = [max(-LARGEST, min(value, LARGEST)) for value in values if value < inf]
    if not values:
        return inf, 0, 0.0
    if min(values) == max(values):
        return values[0], len(values), 0.0
    mean = sum(values) / len(values)
    return mean, len(values), sum([(value - mean) ** 2 for value in values])


class RepeatNoise:
    """The noise of a mean of repeats. A few repeats say little, so nodes at a depth share."""

    def __init__(self) -> None:
        self.by_depth: dict[int, tuple[float, int]] = {}
        self.latest = (0.0, 0)

    def variances(self, repeats: list[tuple[int, float]], depth: int) -> list[float]:
        """Take each sibling's count and sum of squares; return the variance of each mean."""
        squares, freedom = self.by_depth.get(depth, (0.0, 0))
        own = [ss / (count - 1) for count, ss in repeats if ss]
        # Repeats that hold a stand-in for infinity keep their huge variance to themselves.
        cap = 1e4 * min(median_low(own) if own else inf, squares / freedom if squares else inf)
        if squares > 1e4 * cap * freedom:
            squares, freedom = 0.0, 0
        for count, ss in repeats:
            if ss <= cap * count:
                squares, freedom = squares + ss, freedom + count - 1
        self.by_depth[depth] = squares, freedom
        if freedom >= BORROWED or not self.latest[1]:
            shared = squares / max(freedom, 1)
        else:
            shared = (squares + self.latest[0] / self.latest[1]) / (freedom + 1)
        if freedom:
            self.latest = squares, freedom
        return [(BORROWED * shared + ss) / (BORROWED + count - 1) / count for count, ss in repeats]


class Estimator:
    """Fills in the `estimate` and `variance` of new nodes, a family at a time."""

    def __init__(
        self,
        nodes: Nodes,
        heuristic: Callable[[Any], Any],
        *,
        noise: Noise,
        error_model: "ErrorModel | None",
        batched: bool,
        executor: Executor | None,
    ) -> None:
        self.nodes, self.heuristic, self.error_model = nodes, heuristic, error_model
        self.batched, self.executor = batched, executor
        self.one_by_one = not batched and executor is None
        self.noise_of = noise if callable(noise) else None
        self.stated = noise is not None
        self.variance = 0.0 if noise is None or callable(noise) else _variance("noise", noise)
        self.repeats: RepeatNoise | None = None
        self.varies = callable(noise) or error_model is not None
        self.noisy = self.varies or self.variance > 0

    def measure(self, family: list[int], depth: int) -> list[int]:
        """Estimate the given siblings, and return those that are no dead end."""
        states, estimate = self.nodes.states, self.nodes.estimate
        answers = None if self.one_by_one else self._answers([states[node] for node in family])
        repeats = None
        for node in family:
            try:
                answer = self.heuristic(states[node]) if answers is None else next(answers)
            except Exception as error:
                if not self.batched:
                    error.add_note(f"Raised by the heuristic for the state {name(states[node])}.")
                raise
            if not (isinstance(answer, (float, int)) and -LARGEST < answer < LARGEST):
                repeats = repeats or {}
                answer, *repeats[node] = read_answer(answer, states[node])
            estimate[node] = answer
        if repeats:
            family = self._sift(family, repeats)
        if self.varies:
            self._set_noise(family, repeats or {}, depth)
        elif self.noisy:
            for node in family:
                self.nodes.variance[node] = self.variance
        return family

    def _answers(self, states: list[Any]) -> Iterator[Any]:
        if self.executor is not None:
            return self.executor.map(self.heuristic, states)
        try:
            answers = self.heuristic(states)
            answers = list(answers) if isinstance(answers, Iterable) else answers
        except Exception as error:
            error.add_note(f"Raised by the heuristic for the states {name(states)}.")
            raise
        if not isinstance(answers, Sequence) or len(answers) != len(states):
            raise BayesPAOError(
                f"The heuristic gave {name(answers)} for the {len(states)} states {name(states)}; "
                "with batched=True, return one answer for each state."
            )
        return iter(answers)

    def _sift(self, family: list[int], repeats: dict[int, Any]) -> list[int]:
        """Mark the dead ends, note the first repeats, and return the other nodes."""
        for node, (count, _) in repeats.items():
            if not count:
                self.nodes.status[node], self.nodes.outlook[node] = DEAD_END, inf
            elif count > 1 and not self.stated and self.repeats is None:
                self.repeats, self.varies, self.noisy = RepeatNoise(), True, True
        return [node for node in family if self.nodes.estimate[node] < inf]

    def _set_noise(self, family: list[int], repeats: dict[int, Any], depth: int) -> None:
        nodes, gain = self.nodes, 1.0
        if self.noise_of is not None:
            variances = [self._noise_variance(self.noise_of, nodes.states[n]) for n in family]
        elif self.repeats is not None and self.error_model is None:
            variances = self.repeats.variances([repeats.get(n, (1, 0.0)) for n in family], depth)
        else:
            variances = [self.variance] * len(family)
        if self.error_model is not None:
            offset, gain, noise = self.error_model.correction(depth)
            variances = variances if self.stated else [noise**2] * len(family)
            for node in family:
                nodes.estimate[node] = offset + gain * nodes.estimate[node]
        for node, variance in zip(family, variances, strict=True):
            nodes.variance[node] = gain * gain * variance

    @staticmethod
    def _noise_variance(noise_of: Callable[[Any], float], state: Any) -> float:
        try:
            noise = noise_of(state)
        except Exception as error:
            error.add_note(f"Raised by noise for the state {name(state)}.")
            raise
        if isinstance(noise, float) and 0 <= noise < LARGEST:
            return float(noise * noise)
        return _variance(f"The noise of the state {name(state)}", noise)


def _variance(what: str, noise: object) -> float:
    return math.pow(min(number(what, noise), LARGEST), 2)
