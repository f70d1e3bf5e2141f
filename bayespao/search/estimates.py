"""The heuristic's answers, as an estimate and a noise for each node."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from statistics import median_low
from typing import Any

from bayespao.arguments import number
from bayespao.errors import BayesPAOError
from bayespao.inference.error_model import ErrorModel
from bayespao.inference.shrinkage import LARGEST
from bayespao.search.nodes import DEAD_END, Nodes, name
from bayespao.search.problem import noted

type Noise = float | Callable[[Any], float] | None

BORROWED = 30
"""Degrees of freedom that a node's repeats borrow from the other repeats at its depth."""


def read_answer(answer: object, state: object) -> tuple[float, int, float]:
    """Return the mean of a heuristic's finite estimates, their count and their sum of squares.

    A lone number has a count of 0: it is no repeat, and says nothing of the noise.
    """
    try:
        if isinstance(answer, bool | str | bytes | Mapping):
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
        return values[0], len(values) * is_many, 0.0
    mean = sum(values) / len(values)
    return mean, len(values), sum([(value - mean) ** 2 for value in values])


class RepeatNoise:
    """The noise of a mean of repeats. A few repeats say little, so nodes at a depth share."""

    def __init__(self) -> None:
        self.by_depth: dict[int, tuple[float, int]] = {}
        self.latest: float | None = None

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
        if freedom < BORROWED and self.latest is not None and self.latest <= cap:
            shared = (squares + self.latest) / (freedom + 1)
        else:
            shared = squares / max(freedom, 1)
        if freedom:
            self.latest = squares / freedom
        return [(BORROWED * shared + ss) / (BORROWED + count - 1) / count for count, ss in repeats]


class Estimator:
    """Turns the answers that the loop left in `estimate` into numbers, and sets their `variance`.

    Attributes
    ----------
    variance : float
        The noise variance that a node starts with.
    noisy : bool
        Whether any estimate has noise. It turns true at the first repeats that differ.
    busy : bool
        Whether `finish` has anything to do.
    repeated : bool
        Whether any answer has held repeats.
    """

    def __init__(self, nodes: Nodes, noise: Noise, error_model: ErrorModel | None) -> None:
        self.nodes, self.noise, self.error_model = nodes, noise, error_model
        self.variance = 0.0 if noise is None or callable(noise) else _variance("noise", noise)
        self.busy = callable(noise) or error_model is not None
        self.noisy = self.busy or self.variance > 0
        self.pending: dict[int, tuple[int, float]] = {}
        self.repeats = RepeatNoise()
        self.repeated = False

    def read(self, node: int) -> bool:
        """Make a number of a node's answer; return whether it needs no more from `finish`."""
        nodes, answer = self.nodes, self.nodes.estimate[node]
        if isinstance(answer, float) and -LARGEST < answer < LARGEST:
            nodes.estimate[node] = nodes.outlook[node] = float(answer)
            return True
        mean, count, squares = read_answer(answer, nodes.states[node])
        nodes.estimate[node] = nodes.outlook[node] = mean
        if mean == inf:
            nodes.status[node] = DEAD_END
        elif count and self.noise is None and self.error_model is None:
            self.pending[node] = count, squares
            self.repeated |= count > 1
        else:
            return True
        self.busy = True
        return False

    def finish(self, family: list[int], depth: int) -> list[int]:
        """Give the new siblings their noise, and return those that are no dead end."""
        estimate, variance = self.nodes.estimate, self.nodes.variance
        family = [node for node in family if estimate[node] < inf]
        if self.pending:
            variances = self.repeats.variances(list(self.pending.values()), depth)
            for node, own in zip(self.pending, variances, strict=True):
                variance[node] = own
            self.noisy |= any(variances)
            self.pending.clear()
        if callable(self.noise):
            for node in family:
                variance[node] = _variance_of(self.noise, self.nodes.states[node])
        if self.error_model is not None:
            offset, gain, noise = self.error_model.correction(depth)
            for node in family:
                estimate[node] = offset + gain * estimate[node]
                variance[node] = gain**2 * (noise**2 if self.noise is None else variance[node])
        return family


def _variance_of(noise_of: Callable[[Any], float], state: Any) -> float:
    try:
        noise = noise_of(state)
    except Exception as error:
        noted(error, "noise", state)
        raise
    if isinstance(noise, float) and 0 <= noise < LARGEST:
        return float(noise * noise)
    return _variance(f"The noise of the state {name(state)}", noise)


def _variance(what: str, noise: object) -> float:
    return min(number(what, noise), LARGEST) ** 2
