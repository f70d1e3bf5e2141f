"""The optimum of any decision structure (Definition 1), by recursion over its histories."""

import math

import numpy as np

from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.solution import LEAST_CHANCE
from bayespao.strategy.table import Step, Table, tabulate
from bayespao.structure.histories import NO_STRATEGY, checked_allowed, checked_cost, checked_result
from bayespao.structure.protocol import DecisionStructure, History

MAX_HISTORIES = 2_000_000
MAX_LENGTH = 200

type _Tree = tuple[str, _Tree, _Tree] | bool | None


def solve_histories(structure: DecisionStructure, mixture: Mixture) -> Table:
    """Return the strategy of least expected cost, where costs may depend on order and outcome."""
    cost, tree = _Recursion(structure, mixture).best((), mixture.weights, 0.0, math.inf)
    if cost == math.inf:
        raise BayesPAOError(NO_STRATEGY)
    position = {name: i for i, name in enumerate(structure.experiments)}
    trees: dict[History, _Tree] = {(): tree}

    def state(history: History) -> History | bool:
        return verdict if isinstance(verdict := trees[history], bool) else history

    def step(history: History) -> Step[History]:
        name, *subtrees = trees[history]  # type: ignore[misc]
        after = [(*history, (name, passed)) for passed in (False, True)]
        trees.update(zip(after, subtrees, strict=True))
        on_fail, on_pass = (structure.cost(x) - structure.cost(history) for x in after)
        return Step(position[name], (on_fail, on_pass), [state(x) for x in after])

    return tabulate(state(()), step)


class _Recursion:
    """Depth-first search that leaves a history once what it has spent cannot beat a rival."""

    def __init__(self, structure: DecisionStructure, mixture: Mixture) -> None:
        self.structure, self.visited = structure, 0
        sides = zip(1 - mixture.rates.T, mixture.rates.T, strict=True)
        self.chances = {
            name: [side.clip(LEAST_CHANCE) for side in both]
            for name, both in zip(mixture.experiments, sides, strict=True)
        }

    def best(
        self, history: History, mass: np.ndarray, before: float, rival: float
    ) -> tuple[float, _Tree]:
        """Return the least cost under `history` times its chance, if it is below `rival`."""
        self.visited += 1
        if self.visited > MAX_HISTORIES or len(history) > MAX_LENGTH:
            raise TooLargeError(
                f"The structure has over {MAX_HISTORIES:,} histories to search, or one of over "
                f"{MAX_LENGTH} steps. Write it as a Structure, or use fewer experiments."
            )
        spent = checked_cost(self.structure, history, before)
        floor, verdict = spent * float(mass.sum()), checked_result(self.structure, history)
        if verdict is not None:
            return floor, verdict
        least, tree = rival, None
        for name in checked_allowed(self.structure, history):
            if floor >= least:
                break
            fails, passes = (mass * chance for chance in self.chances[name])
            room = least - spent * float(passes.sum())
            low, on_fail = self.best((*history, (name, False)), fails, spent, room)
            if low < room:
                high, on_pass = self.best((*history, (name, True)), passes, spent, least - low)
                if low + high < least:
                    least, tree = low + high, (name, on_fail, on_pass)
        return (math.inf if tree is None else least), tree
