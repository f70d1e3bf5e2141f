"""A derivation being written, in which SymPy must confirm each step that is not a premise."""

import sympy as sp

from bayespao.bounds.derivation import Step

type Change = dict[sp.Expr, sp.Expr]


class Proof:
    """Collects steps, and raises ArithmeticError at one that SymPy cannot confirm."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def given(self, text: str, formula: sp.Basic) -> None:
        """Record a theorem or a definition."""
        self.steps.append(Step(text, formula, "premise"))

    def solve(self, text: str, left: sp.Expr, right: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
        """Record and return the one solution of ``left = right``, checked by putting it back."""
        root = only_root(left, right, unknown)
        return self._record(text, unknown, root)

    def substitute(self, text: str, name: sp.Expr, value: sp.Expr, change: Change) -> sp.Expr:
        """Record ``name = value`` with earlier results put in, and return that value."""
        return self._record(text, name, value.subs(change))

    def equal(self, text: str, name: sp.Expr, value: sp.Expr, *, residue: sp.Expr) -> sp.Expr:
        """Record ``name = value``, which holds if `residue` is zero, and return the value."""
        confirm(text, vanishes(residue))
        return self._record(text, name, value)

    def _record(self, text: str, name: sp.Expr, value: sp.Expr) -> sp.Expr:
        self.steps.append(Step(text, sp.Eq(name, value, evaluate=False), "solved"))
        return value

    def at_most(
        self, text: str, small: sp.Expr, large: sp.Expr, change: Change | None = None
    ) -> None:
        """Record ``small <= large``, once proved, if need be after a `change` of variables."""
        difference = (large - small).doit().subs(change or {})
        confirm(text, _factored(difference).is_nonnegative)
        self.steps.append(Step(text, sp.Le(small, large, evaluate=False), "proved"))


def only_root(left: sp.Expr, right: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    """Return the one solution of ``left = right`` that the symbols' signs allow."""
    equation = (left - right).doit()
    roots = sp.solve(equation, unknown, simplify=False)
    confirm(f"{left} = {right} has one solution", len(roots) == 1)
    # Left inside the logarithm, powers such as (n / δ)^(1 / ε²) overflow when evaluated.
    root = sp.factor(sp.expand_log(roots[0]))
    root = sp.Mul(*(sp.logcombine(factor) for factor in sp.Mul.make_args(root)))
    confirm(f"{unknown} = {root}", vanishes(equation.subs(unknown, root)))
    return root


def vanishes(expression: sp.Expr) -> bool:
    """Say whether SymPy reduces the expression to zero."""
    return bool(_factored(expression) == 0 or sp.simplify(expression) == 0)


def confirm(claim: str, holds: bool | None) -> None:
    """Stop at a claim that is false or that SymPy could not decide."""
    if not holds:
        raise ArithmeticError(f"SymPy could not confirm this step: {claim}")


def _factored(expression: sp.Expr) -> sp.Expr:
    return sp.factor(sp.factor(expression, deep=True).expand())
