"""The optimisers of special classes of structure, all for independent experiments."""

from collections.abc import Callable
from contextlib import suppress

from bayespao.errors import TooLargeError
from bayespao.strategy.depth_first import solve_depth_first
from bayespao.strategy.flat import solve_flat
from bayespao.strategy.forest import solve_forest
from bayespao.strategy.k_of_n import solve_k_of_n
from bayespao.strategy.or_tree import solve_or_tree
from bayespao.strategy.siblings import solve_siblings
from bayespao.strategy.solution import NotApplicable, Problem, Solution

type Solver = Callable[[Problem], Solution]

SPECIAL: dict[str, Solver] = {  # quickest first
    "flat": solve_flat,
    "forest": solve_forest,
    "k-of-n": solve_k_of_n,
    "depth-first": solve_depth_first,
    "or-tree": solve_or_tree,
    "siblings": solve_siblings,
}


def first_optimum(problem: Problem, solvers: dict[str, Solver]) -> tuple[str, Solution] | None:
    """Return the first solver that applies, keeps to its limit and proves its solution optimal."""
    for name, solve in solvers.items():
        with suppress(NotApplicable, TooLargeError):
            if (solution := solve(problem)).is_optimal:
                return name, solution
    return None
