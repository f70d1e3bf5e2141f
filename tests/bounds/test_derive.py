import math

import pytest
import sympy as sp
from scipy.optimize import brentq

import bayespao as bp
from bayespao.bounds import hoeffding
from bayespao.bounds.proof import Proof


def kl_size(n, most, epsilon, delta):
    x = brentq(lambda x: x - n - n * math.log(x / n) + math.log(delta), n, 1e3 * n, xtol=1e-13)
    return 2 * x * (most / epsilon) ** 2


def equation_1(n, most, epsilon, delta):
    return 2 * (n * most / epsilon) ** 2 * math.log(2 * n / delta)


def equation_6(n, most, epsilon, delta):
    return 2 * (1 + epsilon / (n * most)) * (n * most / epsilon) ** 2 * math.log(4 * n / delta)


PRINTED = {
    "sample_size": ("C", equation_1),
    "trials_reachable": ("D", equation_1),
    "trials_guarded": ("D", equation_6),
    "sample_size_kl": ("C", kl_size),
}
POINTS = [(6, 10, 1, 0.05), (1, 0.5, 3, 0.9), (500, 1e4, 1e-3, 1e-9)]


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("point", POINTS)
def test_a_derivation_ends_in_the_printed_formula_and_inverts(name, point):
    cost, formula = PRINTED[name]
    bound, values = bp.derive(name), dict(zip(["n", cost, "epsilon", "delta"], point, strict=True))
    size = formula(*point)
    assert bound.steps[-1].formula.rhs == bound.expr
    assert bound.evaluate(**values) == pytest.approx(size, rel=1e-10)
    in_numpy = sp.lambdify([bound.symbols[x] for x in values], bound.expr)
    assert in_numpy(*point) == pytest.approx(size, rel=1e-7)
    for unknown in ("epsilon", "delta"):
        rest = {x: value for x, value in values.items() if x != unknown}
        solved = float(bound.solve_for(unknown, M=size, **rest))
        assert solved == pytest.approx(values[unknown], rel=1e-8)


def test_too_few_items_buy_no_confidence_from_the_kl_bound():
    assert bp.derive("sample_size_kl").solve_for("delta", M=10, n=6, C=10, epsilon=1) == 1.0


def test_solving_keeps_the_symbols_that_are_not_given():
    solved = bp.derive("sample_size").solve_for("epsilon", n=6, C=10, delta=0.05)
    assert {x.name for x in solved.free_symbols} == {"M"}


def test_the_result_follows_from_the_premises(monkeypatch):
    monkeypatch.setattr(hoeffding, "tail", lambda samples, error: sp.exp(-samples * error**2))
    assert hoeffding.full_labels().expr == 2 * bp.derive("sample_size").expr


def test_a_false_step_is_refused():
    x = sp.Symbol("x", positive=True)
    with pytest.raises(ArithmeticError, match="squares grow"):
        Proof().at_most("squares grow", x, x**2)
    with pytest.raises(ArithmeticError, match="halves"):
        Proof().equal("halves", x, x / 2, residue=x - x / 2)
    with pytest.raises(ArithmeticError, match="one solution"):
        Proof().solve("two roots", (x - 1) * (x - 2), 0, x)


@pytest.mark.parametrize("name", PRINTED)
def test_every_step_and_assumption_shows_as_text_and_as_latex(name):
    bound = bp.derive(name)
    latex = bound._repr_latex_()
    assert latex.count("{") == latex.count("}")
    for step in bound.steps:
        assert step.text in repr(bound)
        assert step.text in latex
    assert r"\operatorname{regret} \leq" in latex
    assert latex.count(r"\qquad") == len(bound.steps)
    assert sp.latex(bound.expr) in latex
    assert all(text in latex for text in bound.assumptions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bp.derive("size"), "'size'; choose from 'sample_size'"),
        (lambda: bp.derive("sample_size").solve_for("n"), "choose from 'epsilon', 'delta'"),
        (lambda: bp.derive("sample_size").solve_for("delta", D=1), "The symbol is 'D'"),
        (lambda: bp.derive("sample_size").solve_for("epsilon", M=0), "M is 0"),
        (lambda: bp.derive("sample_size").evaluate(n=2, C=1), "No value for delta, epsilon"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        call()
