"""The heuristic's answers, as an estimate and a noise for each node."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from statistics import median_low
from typing import Any

from bayespao.arguments import number
from bayespao.errors import BayesPAOError
from bayespao.inference.error_model import ErrorModel
from bayespao.inference.shrinkage import LARGEST
from bayespao.search.frontier import Frontier
from bayespao.search.nodes import DEAD_END, OPEN, name
from bayespao.search.paper import score_alone
from bayespao.search.problem import noted
from bayespao.search.queue import NEW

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
        return [_kept((BORROWED * shared + ss) / (BORROWED + n - 1) / n) for n, ss in repeats]


class Estimator:
    """Does for new nodes what compiled code cannot: repeats, noise by state and corrections.

    Attributes
    ----------
    noisy : bool
        Whether any estimate has noise. It turns true at the first repeats that differ.
    busy : bool
        Whether `finish` has anything to do after the start.
    repeated : bool
        Whether any answer has held repeats.
    """

    def __init__(
        self, frontier: Frontier, method: str, noise: Noise, error_model: ErrorModel | None
    ) -> None:
        self.frontier, self.method = frontier, method
        self.noise, self.error_model = noise, error_model
        self.variance = 0.0 if noise is None or callable(noise) else _variance("noise", noise)
        self.noisy = callable(noise) or error_model is not None or self.variance > 0
        self.busy = callable(noise) or error_model is not None or method == "paper"
        self.pending: dict[int, tuple[int, float]] = {}
        self.repeats = RepeatNoise()
        self.repeated = False
        frontier.search["variance"] = self.variance if error_model is None else 0.0
        frontier.search["is_scored"] = method == "paper"

    def read(self, at: int, answer: object) -> None:
        """Make a number of the answer for the newest state, which has this place in the inbox."""
        mean, count, squares = read_answer(answer, self.frontier.states[-1])
        self.frontier.inbox["estimate"][at] = mean
        if mean == inf:
            self.frontier.inbox["status"][at] = DEAD_END
        elif count and self.noise is None and self.error_model is None:
            self.pending[at] = count, squares
            self.repeated |= count > 1
            self.busy = True

    def finish(self, written: int) -> None:
        """Give their noise to the new siblings among this many places of the inbox."""
        frontier = self.frontier
        known, _, estimate, variance, status = frontier.columns
        new = [at for at in range(written) if known[at] == NEW]
        states = zip(new, frontier.states[len(frontier.states) - len(new) :], strict=True)
        if not (family := {at: state for at, state in states if status[at] == OPEN}):
            return
        depth = frontier.depth
        if self.pending:
            variances = self.repeats.variances(list(self.pending.values()), depth)
            for at, own in zip(self.pending, variances, strict=True):
                variance[at] = own
            self.noisy |= any(variances)
            self.pending.clear()
        if self.noise is not None:
            for at, state in family.items():
                variance[at] = (
                    _variance_of(self.noise, state) if callable(self.noise) else self.variance
                )
        if self.error_model is not None:
            offset, gain, noise = self.error_model.correction(depth)
            for at in family:
                estimate[at] = offset + gain * estimate[at]
                variance[at] = gain**2 * (noise**2 if self.noise is None else variance[at])
        if self.method == "paper":
            score_alone(frontier.inbox, list(family), frontier.inbox["step"][list(family)])
        elif self.method == "pooled" and self.noisy and not frontier.learns:
            frontier.learn()


def _variance_of(noise_of: Callable[[Any], float], state: Any) -> float:
    try:
        noise = noise_of(state)
    except Exception as error:
        noted(error, "noise", state)
        raise
    if isinstance(noise, float) and 0 <= noise < LARGEST:
        return _kept(float(noise * noise))
    return _variance(f"The noise of the state {name(state)}", noise)


def _variance(what: str, noise: object) -> float:
    return _kept(min(number(what, noise), LARGEST) ** 2)


def _kept(variance: float) -> float:
    """Take as exact an estimate whose precision would overflow."""
    return variance if variance > LARGEST**-2 else 0.0
