"""The best depth-first strategy of an and-or tree (Natarajan 1986). It is optimal to depth 2."""

from typing import NamedTuple

from bayespao.strategy.shapes import and_or_tree, require_no_preconditions
from bayespao.strategy.solution import Problem, Solution
from bayespao.strategy.table import FAILS, HOLDS, make_table


class _Child(NamedTuple):
    """A leaf's literal or a gate's complement, with its cost, chances and number of leaves."""

    name: int
    cost: float
    chances: tuple[float, float]  # of failing and of holding
    size: int


def solve_depth_first(problem: Problem) -> Solution:
    """Sort each gate's children by cost over the chance of settling it, from the bottom up."""
    chances, prices = problem.chances.tolist(), problem.prices.tolist()
    require_no_preconditions(problem.structure.circuit)
    tree = and_or_tree(problem.structure.circuit)
    children = [
        [_Child(x, prices[x >> 1], (chances[x ^ 1], chances[x]), 1) for x in leaves]
        for leaves in [*tree.leaves, []]  # the last is above the root
    ]
    for gate, is_or in reversed([*enumerate(tree.is_or)]):
        children[gate].sort(key=lambda child: child.cost / max(child.chances[is_or], 1e-300))
        cost, settled, going_on = 0.0, 0.0, 1.0
        for child in children[gate]:
            cost += going_on * child.cost
            settled += going_on * child.chances[is_or]
            going_on *= child.chances[not is_or]
        both = (going_on, settled) if is_or else (settled, going_on)
        size = sum(child.size for child in children[gate])
        children[tree.parent[gate]].append(_Child(~gate, cost, both, size))

    (root,) = children[-1]
    experiment, after = [0] * root.size, [(0, 0)] * root.size
    stack = [(root, 0, (FAILS, HOLDS))]  # with its first node, and where each value leads
    while stack:
        (name, *_, size), first, exits = stack.pop()
        if name >= 0:
            experiment[first], after[first] = name >> 1, exits[::-1] if name & 1 else exits
            continue
        end = first + size
        for child in children[~name]:
            sibling = first + child.size
            onward = (sibling, exits[1]) if tree.is_or[~name] else (exits[0], sibling)
            stack.append((child, first, onward if sibling < end else exits))
            first = sibling
    table = make_table(experiment, after, problem.prices[experiment])
    shallow = max(tree.parent) <= 0
    return Solution(table, root.cost if shallow else 0.0, is_optimal=shallow)
