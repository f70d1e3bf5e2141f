"""The optimising function (Definition 5): recognise the structure, and take its best algorithm."""

from collections.abc import Mapping
from dataclasses import replace

from bayespao.arguments import number, one_of
from bayespao.errors import BayesPAOError
from bayespao.progress import progress_bar
from bayespao.strategy.histories import solve_histories
from bayespao.strategy.look_ahead import solve_look_ahead
from bayespao.strategy.lower_bound import lower_bound
from bayespao.strategy.mixture import Mixture, as_mixture
from bayespao.strategy.residuals import solve_residuals
from bayespao.strategy.solution import NotApplicable, Problem, Solution
from bayespao.strategy.special import SPECIAL, first_optimum
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.sweep import solve_lattice
from bayespao.strategy.table import NO_TABLE
from bayespao.structure.histories import require_structure
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import Structure

_SOLVERS = SPECIAL | {
    "lattice": solve_lattice,
    "residuals": solve_residuals,
    "look-ahead": solve_look_ahead,
}
METHODS = (*_SOLVERS, "histories")

# Unasked, residuals are tried on this many experiments at most, with this share of the effort.
_RESIDUALS_UP_TO, _RESIDUALS_EFFORT = 40, 0.05


def optimize(
    structure: DecisionStructure,
    p: Mapping[str, float] | Mixture,
    *,
    method: str | None = None,
    effort: float = 1.0,
    progressbar: bool = False,
) -> Strategy:
    """Return the strategy of least expected cost, or past exact sizes a good one.

    Parameters
    ----------
    structure
        A `Structure`, or any small `DecisionStructure`.
    p
        Each experiment's chance of passing, given that it may run; or a joint `Mixture`.
    method
        By default, the quickest exact method that applies, and failing that ``"look-ahead"``. The
        exact ones are ``"flat"``, ``"forest"``, ``"k-of-n"``, ``"or-tree"``, ``"siblings"``,
        ``"lattice"``, ``"residuals"``, ``"histories"`` and, to depth 2, ``"depth-first"``.
    effort
        Multiplies the work allowed on a large structure. Work is counted, not timed, so the same
        call always returns the same strategy.
    progressbar
        Whether to show that a solve is under way, and for how long.

    Returns
    -------
    Strategy
        Its `method` says which ran, `is_optimal` whether it is proved optimal, and `lower_bound`
        what no strategy can beat.

    Examples
    --------
    >>> both = Structure("a & b", costs={"a": 1, "b": 10})
    >>> strategy = optimize(both, {"a": 0.5, "b": 0.01})
    >>> strategy.next({}), strategy.method, strategy.is_optimal, strategy.lower_bound
    ('a', 'flat', True, 6.0)
    """
    one_of("method", method, (None, *METHODS))
    effort = number("effort", effort, high=1000, strict=True)
    require_structure(structure)
    mixture = as_mixture(structure, p)
    with progress_bar("Optimising", show=progressbar):
        if isinstance(structure, Structure) and method != "histories":
            return _solve(Problem(structure, mixture, effort), method)
        if method not in (None, "histories"):
            raise BayesPAOError(f"method={method!r} needs a Structure; leave method out.")
        found = Strategy(structure, solve_histories(structure, mixture), method="histories")
        return replace(found, is_optimal=True, lower_bound=float(found.expected_cost(mixture)))


def _solve(problem: Problem, method: str | None) -> Strategy:
    if problem.structure.circuit.root >> 1 == len(problem.structure.experiments):  # a constant
        return _strategy(problem, method or "flat", Solution(NO_TABLE, 0.0))
    if method is None and (found := _exact(problem)):
        return _strategy(problem, *found)
    method = method or "look-ahead"
    try:
        return _strategy(problem, method, _SOLVERS[method](problem))
    except NotApplicable as lack:
        raise BayesPAOError(f"method={method!r} needs {lack}; leave method out.") from None


def _exact(problem: Problem) -> tuple[str, Solution] | None:
    found = first_optimum(problem, SPECIAL | {"lattice": solve_lattice})
    if found or problem.structure.circuit.n_used > _RESIDUALS_UP_TO:
        return found
    briefly = replace(problem, effort=problem.effort * _RESIDUALS_EFFORT)
    return first_optimum(briefly, {"residuals": solve_residuals})


def _strategy(problem: Problem, method: str, solution: Solution) -> Strategy:
    table, floor, is_optimal, order = solution
    return Strategy(
        problem.structure,
        table,
        order=order,
        method=method,
        is_optimal=is_optimal,
        lower_bound=floor if is_optimal else lower_bound(problem),
    )
