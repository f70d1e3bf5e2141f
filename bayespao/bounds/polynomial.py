"""A strategy's expected cost (Definition 4) as a polynomial in the success probabilities."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import as_rates

MAX_TERMS = 5_000
_MAX_WORK = 20_000_000  # terms times variables, over all the nodes
_MAX_CORNERS = 16  # variables in a factor whose sign is looked for


def cost_polynomial(strategy: Strategy) -> sp.Expr:
    """Return the expected cost, for independent experiments, as a SymPy polynomial.

    Each experiment's chance of passing is the symbol of its own name, so ``.subs(p)`` evaluates
    it. The coefficients are exact. Past 5,000 terms it raises `TooLargeError`.

    Examples
    --------
    >>> import bayespao as bp
    >>> both = bp.Structure("a & b", costs={"a": 1, "b": 4})
    >>> cost_polynomial(bp.optimize(both, {"a": 0.5, "b": 0.5}))
    4*a + 1
    """
    return _polynomial(strategy).as_expr()


def cost_gradient(strategy: Strategy, p: Mapping[str, float] | None = None) -> dict[str, Any]:
    """Return the derivative of the expected cost by each experiment's chance of passing.

    Without `p` the derivatives are SymPy polynomials. At `p` they are numbers, for a strategy of
    any size; each is at most D(e) ρ(e) in size, which is the heart of Lemma 1.

    Examples
    --------
    >>> import bayespao as bp
    >>> chain = bp.Structure("a & b & c", costs={"a": 1, "b": 2, "c": 4})
    >>> p = {"a": 0.5, "b": 0.5, "c": 0.5}
    >>> cost_gradient(bp.optimize(chain, p))
    {'a': 4*b + 2, 'b': 4*a, 'c': 0}
    >>> cost_gradient(bp.optimize(chain, p), p)
    {'a': 4.0, 'b': 2.0, 'c': 0.0}
    """
    names = _checked(strategy).structure.experiments
    if p is None:
        cost = _polynomial(strategy)
        return {name: cost.diff(x).as_expr() for name, x in zip(names, cost.ring.gens, strict=True)}
    # The cost is linear in each rate, so its slope is its rise from 0 to 1.
    ends = np.tile(as_rates(strategy.structure, p), (2, len(names), 1))
    for end, rates in enumerate(ends):
        np.fill_diagonal(rates, end)
    low, high = strategy.expected_costs(ends.reshape(-1, len(names))).reshape(2, -1)
    return dict(zip(names, (high - low).tolist(), strict=True))


def beats(strategy: Strategy, rival: Strategy) -> sp.Basic:
    """Return the condition under which `strategy` costs less than `rival`, as a SymPy inequality.

    It is for probabilities strictly between 0 and 1, and leaves out factors that keep one sign
    there. If no factor is left it is SymPy's true or false.

    Examples
    --------
    >>> import bayespao as bp
    >>> either = bp.Structure("blood | liver", costs={"blood": 1, "liver": 3})
    >>> blood_first = bp.optimize(either, {"blood": 0.9, "liver": 0.1})
    >>> liver_first = bp.optimize(either, {"blood": 0.1, "liver": 0.9})
    >>> beats(blood_first, liver_first)
    3*blood > liver
    """
    cost, other = _polynomial(strategy), _polynomial(rival)
    if odd := set(cost.ring.symbols) ^ set(other.ring.symbols):
        raise BayesPAOError(
            f"The strategies differ in the experiments {sorted(map(str, odd))}; "
            "compare two strategies for one structure."
        )
    margin = cost.ring.one
    for factor in _factors(other.set_ring(cost.ring) - cost):
        margin *= _constant_sign(factor) or factor
    gains, losses = (
        cost.ring({term: sign * x for term, x in margin.items() if sign * x > 0}).as_expr()
        for sign in (1, -1)
    )
    return sp.Gt(gains, losses)


def _factors(whole: Any) -> Iterator[Any]:
    """Yield factors, with whole coefficients, of a positive multiple of a multilinear polynomial.

    Its factors share no variable, and x and y are in different ones just when f·f_xy = f_x·f_y.
    That is tested exactly at one point with huge random coordinates, which takes milliseconds
    where SymPy's general method takes minutes.
    """
    ring, whole = whole.ring, whole.clear_denoms()[1]
    if not whole:
        yield whole
        return
    terms, weights = np.array(list(whole), bool), np.array([*map(int, whole.values())], object)
    point = np.random.default_rng(0).integers(1, 2**63, ring.ngens).astype(object)
    values = weights * [math.prod(point[term]) for term in terms]
    yield ring(1 if weights[0] > 0 else -1)
    left = np.flatnonzero(terms.any(axis=0)).tolist()
    while left:
        has_x = terms[:, left[0]]
        f, f_x = values.sum(), values[has_x].sum()
        group = np.zeros(ring.ngens, bool)
        for y in left:
            f_y, f_xy = values[terms[:, y]].sum(), values[has_x & terms[:, y]].sum()
            group[y] = y == left[0] or f * f_xy != f_x * f_y
        left = [y for y in left if not group[y]]
        # The terms that agree with the first outside the group are a multiple of its factor.
        alike = (terms == terms[0])[:, ~group].all(axis=1)
        parts = map(tuple, (terms[alike] & group).astype(int).tolist())
        factor = ring(dict(zip(parts, weights[alike], strict=True)))
        yield (factor / weights[0]).clear_denoms()[1]


def _constant_sign(factor: Any) -> int:
    """Return the sign of a multilinear polynomial inside the unit cube, or 0 if it may change."""
    used = np.flatnonzero(np.array(factor.degrees()) > 0)
    if len(used) > _MAX_CORNERS:
        return 0
    corners = np.zeros((2,) * len(used), object)
    for term, coefficient in factor.items():
        corners[tuple(term[i] for i in used)] = int(coefficient)
    for axis in range(len(used)):  # a corner's value is the sum of the terms that it leaves on
        corners = corners.cumsum(axis)
    return int(corners.min() >= 0) - int(corners.max() <= 0)


def _checked(strategy: Strategy) -> Strategy:
    if not isinstance(strategy, Strategy):
        raise BayesPAOError(
            f"strategy is a {type(strategy).__name__}; give plan.strategy, or one from optimize."
        )
    return strategy


def _polynomial(strategy: Strategy) -> Any:
    """Return the cost in SymPy's sparse ring, working up from the leaves."""
    table, names = _checked(strategy).full_table, strategy.structure.experiments
    too_large = TooLargeError(
        f"The cost is too large to write out (the limit is {MAX_TERMS:,} terms). "
        "strategy.expected_cost(p) and cost_gradient(strategy, p) give numbers at any size."
    )
    if table is None or len(table.experiment) * len(names) > _MAX_WORK:
        raise too_large
    ring, *rates = sp.ring([sp.Symbol(name) for name in names], sp.QQ)
    to_go: dict[int, Any] = {}
    work = 0
    for node in reversed(range(len(table.experiment))):
        on_fail, on_pass = (
            to_go.get(child, ring.zero) + _exact(cost)
            for child, cost in zip(table.child[node], table.cost[node], strict=True)
        )
        to_go[node] = on_fail + rates[table.experiment[node]] * (on_pass - on_fail)
        work += len(to_go[node]) * len(names)
        if len(to_go[node]) > MAX_TERMS or work > _MAX_WORK:
            raise too_large
    return to_go.get(0, ring.zero) + _exact(strategy.entrance(table)[0])


def _exact(cost: float) -> Any:
    """Return a cost as the decimal that it stands for, without the rounding of its sum."""
    return sp.QQ.convert(sp.Rational(f"{cost:.13g}"))
