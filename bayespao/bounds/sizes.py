"""The samples that a structure needs, computed from the derived expressions."""

import math
from functools import cache

from bayespao.arguments import number, one_of, whole_number
from bayespao.bounds.derive import derive
from bayespao.errors import BayesPAOError
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.reach import remainders_of
from bayespao.structure.structure import Structure
from bayespao.structure.ways import Ways, find_ways

# Each method takes the least of its bounds: with one experiment, equation 1 is below the KL bound.
_BOUNDS = {"paper": ("sample_size",), "kl": ("sample_size", "sample_size_kl")}


def sample_size(
    structure: DecisionStructure, *, epsilon: float, delta: float = 0.05, method: str
) -> int:
    """Return how many fully labelled items put the learned strategy within ε of the best.

    The guarantee holds with probability 1 - δ, for independent experiments and an exact optimiser.

    Parameters
    ----------
    structure
        A `Structure`, or a small `DecisionStructure`.
    epsilon
        The regret allowed, in units of cost.
    delta
        The chance allowed that the regret is greater.
    method
        "paper" is equation 1 of Greiner and Orponen. "kl" grows with n rather than n², and needs
        each precondition to be one outcome of one parent.

    Examples
    --------
    >>> import bayespao as bp
    >>> sample_size(bp.examples.hepatitis(), epsilon=1, delta=0.05, method="paper")
    39461
    >>> sample_size(bp.examples.hepatitis(), epsilon=1, delta=0.05, method="kl")
    2828
    """
    goal = _checked(epsilon, delta)
    bounds, n, most = _full_label_bounds(structure, method)
    return min(_count(bound, n=n, C=most, **goal) for bound in bounds) if most else 0


def achievable_epsilon(
    structure: DecisionStructure, *, n_items: int, delta: float = 0.05, method: str
) -> float:
    """Return the ε that `n_items` fully labelled items guarantee: the inverse of `sample_size`.

    Examples
    --------
    >>> import bayespao as bp
    >>> round(achievable_epsilon(bp.examples.hepatitis(), n_items=1000, method="kl"), 2)
    1.68
    """
    budget = {
        "M": whole_number("n_items", n_items, low=1),
        "delta": number("delta", delta, high=1, strict=True),
    }
    bounds, n, most = _full_label_bounds(structure, method)
    if not most:
        return 0.0
    return min(float(derive(x).solve_for("epsilon", n=n, C=most, **budget)) for x in bounds)


def trial_counts(
    structure: DecisionStructure, *, epsilon: float, delta: float = 0.05
) -> dict[str, int]:
    """Return m(e) of Figure 4: the attempts to reach each experiment of a tree-like structure.

    That is equation 5 for an experiment with no precondition, and equation 6 for the others. It is
    0 for one that cannot change the cost: no strategy runs it, or D(e) is 0.

    Examples
    --------
    >>> import bayespao as bp
    >>> trial_counts(bp.examples.hepatitis(), epsilon=1, delta=0.05)
    {'e1': 39461, 'e2': 39461, 'e3': 36673, 'e4': 36673, 'e5': 29042, 'e6': 29042}
    """
    goal = _checked(epsilon, delta)
    return counts_along(structure, find_ways(structure), **goal)


def counts_along(
    structure: DecisionStructure, ways: Ways, *, epsilon: float, delta: float
) -> dict[str, int]:
    """Return m(e), given the structure's paths."""
    ways.require_direct("Figure 4")

    @cache
    def count(guarded: bool, remainder: float) -> int:
        bound = "trials_guarded" if guarded else "trials_reachable"
        return _count(bound, n=len(remainders), D=remainder, epsilon=epsilon, delta=delta)

    remainders = remainders_of(structure, ways)
    return {
        name: count(bool(ways.single[name].steps), most) if most and name in ways.open else 0
        for name, most in remainders.items()
    }


def _checked(epsilon: float, delta: float) -> dict[str, float]:
    return {
        "epsilon": number("epsilon", epsilon, strict=True),
        "delta": number("delta", delta, high=1, strict=True),
    }


def _count(bound: str, **values: float) -> int:
    size = derive(bound).evaluate(**values)
    if not math.isfinite(size):
        raise BayesPAOError(
            f"epsilon={values['epsilon']!r} with delta={values['delta']!r} needs more items than "
            "a float can count; give a larger epsilon."
        )
    return math.ceil(size)


def _full_label_bounds(
    structure: DecisionStructure, method: str
) -> tuple[tuple[str, ...], int, float]:
    """Return the names of the method's derivations, with n and C."""
    bounds = _BOUNDS[one_of("method", method, tuple(_BOUNDS))]
    ways = find_ways(structure)
    if method == "kl":
        for name in _without_one_parent(structure, ways)[:1]:
            raise BayesPAOError(
                "The KL bound is proved only where each precondition is one outcome of one "
                f"parent, and that of {name!r} is not: the estimates might then misjudge how "
                "often it may run. Use method='paper'."
            )
    return bounds, len(structure.experiments), max(remainders_of(structure, ways).values())


def _without_one_parent(structure: DecisionStructure, ways: Ways) -> list[str]:
    """Return the experiments whose precondition is more than one outcome of one parent."""
    odd = ways.several + [
        name
        for name, (parent, steps) in ways.single.items()
        if steps and not parent and not _extends_a_path(ways, name)
    ]
    if not isinstance(structure, Structure):
        return odd
    # "Failed or barred" is one outcome too, though it has several paths.
    circuit = structure.circuit
    parents = {value >> 1 for value in circuit.values}
    return [name for name in odd if circuit.guards[structure.index[name]] >> 1 not in parents]


def _extends_a_path(ways: Ways, name: str) -> bool:
    *before, (last, _) = ways.path(name)
    return last in ways.single and set(before) == set(ways.path(last))
