"""The top of a strategy as a tree, for pictures and for text."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayespao.strategy.mixture import Mixture
from bayespao.structure.protocol import DecisionStructure, History


@dataclass(frozen=True)
class Branch:
    """A node of a strategy tree. One with an experiment and no children was cut off.

    Attributes
    ----------
    experiment, verdict
        What runs here, or else the verdict.
    reach
        The chance of getting here.
    spent, price
        The cost of getting here, and the expected cost of this step.
    children
        The branches after a failure and after a pass.
    """

    experiment: str | None
    verdict: bool | None
    reach: float
    spent: float
    price: float
    children: tuple["Branch", ...]


def grow_branches(
    structure: DecisionStructure,
    next_step: Callable[[dict[str, bool]], str | None],
    mixture: Mixture,
    max_nodes: int,
) -> Branch:
    """Return the likeliest `max_nodes` nodes of the tree that `next_step` follows."""
    column = dict(zip(mixture.experiments, mixture.rates.T, strict=True))
    masses: dict[History, np.ndarray] = {(): mixture.weights}
    names = {history: next_step({}) for history in masses}
    queue: list[tuple[float, int, History]] = [(-1.0, 0, ())]
    while queue and len(masses) + 2 <= max_nodes:
        *_, history = heapq.heappop(queue)
        name = names[history]
        if name is not None:
            for passed, chance in ((True, column[name]), (False, 1 - column[name])):
                longer = (*history, (name, passed))
                masses[longer], names[longer] = masses[history] * chance, next_step(dict(longer))
                heapq.heappush(queue, (-masses[longer].sum(), len(masses), longer))

    built: dict[History, Branch] = {}
    for history, name in reversed(names.items()):
        reach, spent = float(masses[history].sum()), structure.cost(history)
        if name is None:
            built[history] = Branch(None, structure.result(history), reach, spent, 0.0, ())
            continue
        after = [(*history, (name, passed)) for passed in (False, True)]
        on_fail, on_pass = (structure.cost(longer) - spent for longer in after)
        passes = float(masses[history] @ column[name]) / reach if reach else 0.5
        price = on_fail + passes * (on_pass - on_fail)
        children = tuple(built[longer] for longer in after if longer in built)
        built[history] = Branch(name, None, reach, spent, price, children)
    return built[()]


def branches_text(root: Branch, *, chances: bool) -> str:
    """Return the tree as indented lines, with the chance and total cost of each ending."""
    lines, stack = [], [(root, 0, "")]
    while stack:
        branch, depth, label = stack.pop()
        if branch.experiment is None:
            chance = f", {branch.reach:.1%} of items" * chances
            text = f"{'holds' if branch.verdict else 'fails'} (cost {branch.spent:g}{chance})"
        else:
            text = f"run {branch.experiment}" + ", ..." * (not branch.children)
        lines.append("  " * depth + label + text)
        labels = ("fail: ", "pass: ")
        stack += [(x, depth + 1, y) for x, y in zip(branch.children, labels, strict=False)]
    return "\n".join(lines)
