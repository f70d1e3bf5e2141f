"""The derivations, by name."""

from functools import cache

from bayespao.arguments import one_of
from bayespao.bounds import hoeffding, kl
from bayespao.bounds.derivation import Derivation

_RECIPES = {
    "sample_size": cache(hoeffding.full_labels),
    "trials_reachable": cache(hoeffding.reachable_trials),
    "trials_guarded": cache(hoeffding.guarded_trials),
    "sample_size_kl": cache(kl.full_labels_kl),
}


def derive(name: str) -> Derivation:
    """Derive a sample bound in SymPy, step by step.

    Parameters
    ----------
    name
        "sample_size" (equation 1 of Greiner and Orponen), "trials_reachable" (equation 5),
        "trials_guarded" (equation 6), or "sample_size_kl" (a bound linear in n).

    Examples
    --------
    >>> bound = derive("sample_size")
    >>> bound.expr
    2*C**2*n**2*log(2*n/delta)/epsilon**2
    >>> round(bound.solve_for("epsilon", M=1000, n=6, C=10, delta=0.05), 2)
    6.28
    """
    return _RECIPES[one_of("name", name, tuple(_RECIPES))]()
