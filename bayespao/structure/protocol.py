"""The paper's decision structures in full generality."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

type History = tuple[tuple[str, bool], ...]


@runtime_checkable
class DecisionStructure(Protocol):
    """Definition 1 of Greiner and Orponen: the four-tuple (W, F, R, c).

    A history is a tuple of ``(name, passed)`` in the order run. Each method may depend on that
    order and on the outcomes, so algorithms list the histories and suit only small sizes.
    """

    @property
    def experiments(self) -> Sequence[str]:
        """The names of the experiments, W."""

    def allowed(self, history: History) -> Iterable[str]:
        """F: return the experiments that may run next."""

    def result(self, history: History) -> bool | None:
        """R: return the verdict, or None while it is undecided. A verdict never changes."""

    def cost(self, history: History) -> float:
        """c: return the total cost so far, which never falls."""
