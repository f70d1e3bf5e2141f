"""SymPy booleans, spelled in the rule language."""

import sympy
from sympy.logic.boolalg import BooleanFunction

from bayespao.errors import BayesPAOError
from bayespao.structure.rule import quote

_JOINS = {sympy.And: " & ", sympy.Or: " | ", sympy.Xor: " ^ "}


def rule_text(expression: sympy.Basic) -> str:
    """Return the rule that means the same as a SymPy boolean or linear inequality."""
    if isinstance(expression, sympy.Symbol):
        return quote(expression.name)
    if isinstance(expression, sympy.Not):
        return "~" + _operand(expression.args[0])
    if type(expression) in _JOINS:
        return _JOINS[type(expression)].join(map(_operand, expression.args))
    if isinstance(expression, BooleanFunction):
        return rule_text(expression.to_nnf(simplify=False))
    if isinstance(expression, sympy.Rel):
        return _comparison(expression)
    raise BayesPAOError(f"{expression} is not a rule; use symbols with And, Or, Not or Xor.")


def _operand(expression: sympy.Basic) -> str:
    text = rule_text(expression)
    return text if isinstance(expression, sympy.Symbol | sympy.Not) else f"({text})"


def _comparison(relation: sympy.Rel) -> str:
    left, right = (sympy.nsimplify(side, rational=True) for side in relation.args)
    weights = sympy.expand(left - right).as_coefficients_dict()
    unit = sympy.lcm([weight.q for weight in weights.values()])
    bound = -weights.pop(sympy.S.One, 0) * unit
    terms = (f"{weight * unit}*{_operand(x)}" for x, weight in weights.items())
    return f"{' + '.join(terms)} {relation.rel_op} {bound}"
