"""A bound together with the steps that lead to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import mpmath
import sympy as sp

from bayespao.arguments import number, one_of
from bayespao.errors import BayesPAOError

M, epsilon, delta = sp.symbols("M epsilon delta", positive=True)


class Step(NamedTuple):
    """One line of a derivation.

    Attributes
    ----------
    text
        What the line does.
    formula
        The equation or inequality that results.
    basis
        "premise" for a theorem or a definition that is taken as given; "solved" for what SymPy
        computed and confirmed by substitution; "proved" for an inequality whose sign it decided.
    """

    text: str
    formula: sp.Basic
    basis: str


@dataclass(frozen=True, repr=False)
class Derivation:
    """How many samples a guarantee needs, and why. It shows as LaTeX in a notebook.

    Attributes
    ----------
    title
        What is derived.
    expr
        The number of samples M before rounding up. Its symbols are positive; see `symbols`.
    failure
        The chance of failure δ that M samples leave.
    steps
        The lines of the derivation.
    assumptions
        What must hold for the bound to apply.
    """

    title: str
    expr: sp.Expr
    failure: sp.Expr
    steps: tuple[Step, ...]
    assumptions: tuple[str, ...]

    @property
    def symbols(self) -> dict[str, sp.Symbol]:
        """The symbols of `expr`, and M, by name."""
        return {x.name: x for x in sorted(self.expr.free_symbols | {M}, key=str)}

    def evaluate(self, **values: float) -> float:
        """Return `expr` as a number, given each of its symbols by name."""
        names = [name for name in self.symbols if name != M.name]
        given = self._checked(values, names)
        if missing := [name for name in names if name not in given]:
            raise BayesPAOError(f"No value for {', '.join(missing)}; give each by name.")
        return float(mpmath.re(self._compiled(*(mpmath.mpf(given[name]) for name in names))))

    def solve_for(self, unknown: str, **values: float) -> sp.Expr:
        """Return the "epsilon" or the "delta" that a budget of M samples buys.

        Symbols given by name are replaced; with all of them given, the result is a number. A δ of
        1 or more means that M samples guarantee nothing at that ε.
        """
        one_of("unknown", unknown, (epsilon.name, delta.name))
        solution = self.failure if unknown == delta.name else self._epsilon
        symbols = self.symbols
        given = self._checked(values, [name for name in symbols if name != unknown])
        if len(given) < len(symbols) - 1:
            return solution.subs({symbols[name]: sp.Rational(str(x)) for name, x in given.items()})
        return solution.xreplace({symbols[name]: sp.Float(x) for name, x in given.items()}).evalf()

    @cached_property
    def _compiled(self) -> Callable[..., mpmath.mpf]:
        return sp.lambdify([x for x in self.symbols.values() if x != M], self.expr, "mpmath")

    @cached_property
    def _epsilon(self) -> sp.Expr:
        # SymPy cannot see that the factor free of ε is positive, so it goes in as a symbol.
        level = sp.Dummy(positive=True)
        factor, rest = self.expr.as_independent(epsilon)
        (root,) = (
            x
            for x in sp.solve(sp.Eq(M, rest * level), epsilon)
            if x.subs(dict.fromkeys(x.free_symbols, 1)).is_positive
        )
        return root.subs(level, factor)

    @staticmethod
    def _checked(values: dict[str, float], names: list[str]) -> dict[str, float]:
        for name in values:
            one_of("The symbol", name, tuple(names))
        return {
            name: number(name, x, high=1 if name == delta.name else mpmath.inf, strict=True)
            for name, x in values.items()
        }

    def __repr__(self) -> str:
        lines = [self.title, *(f"  Assumes: {text}" for text in self.assumptions)]
        for i, (text, formula, basis) in enumerate(self.steps, 1):
            lines += [f"{i:3}. {text} [{basis}]", f"       {_plain(formula)}"]
        return "\n".join(lines)

    def _repr_latex_(self) -> str:
        lines = [rf"\textbf{{{self.title}}}"]
        lines += [rf"\text{{Assumes: {text}}}" for text in self.assumptions]
        for i, (text, formula, basis) in enumerate(self.steps, 1):
            lines += [rf"\text{{{i}. {text} [{basis}]}}", rf"\qquad {_latex(formula)}"]
        return "$$\\begin{aligned}\n& " + " \\\\\n& ".join(lines) + "\n\\end{aligned}$$"


def _plain(formula: sp.Basic) -> str:
    return f"{formula.lhs} {formula.rel_op.replace('==', '=')} {formula.rhs}"


def _latex(formula: sp.Basic) -> str:
    """Set words and abbreviations upright, so that KL does not read as K times L."""
    words = (x for x in formula.free_symbols if sp.latex(x).isalpha() and len(x.name) > 1)
    return sp.latex(formula, symbol_names={x: rf"\operatorname{{{x.name}}}" for x in words})
