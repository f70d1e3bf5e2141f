"""The optimum of any structure, by recursion over its distinct residual rules.

It suits structures whose outcomes soon merge or settle the verdict, such as Simon and Kadane's
searches of a dag. Moves that a sibling dominates are left out.
"""

from bayespao.errors import TooLargeError
from bayespao.strategy.graph import Graph
from bayespao.strategy.solution import Problem, Solution

WORK = 200_000_000  # a few seconds


def solve_residuals(problem: Problem) -> Solution:
    """Return the optimum for independent experiments, if the residuals are few enough."""
    graph = Graph(problem.of_class(problem.chances[::2]), WORK * problem.effort)
    graph.sweep(0.0, 0.0, endgame=len(problem.structure.experiments))
    if not graph.is_complete():
        raise TooLargeError(
            f"The residual rules have over {graph.capacity:,} moves between them. Raise effort, "
            "or leave method out."
        )
    return Solution(graph.table(), graph.value)
