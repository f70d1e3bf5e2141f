import math

import numpy as np
import pytest
import sympy as sp

import bayespao as bp
from bayespao.bounds.polynomial import _factors
from bayespao.strategy.orders import in_order, written_order
from bayespao.structure.reach import reach_probabilities, remaining_costs
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.decision_structures import Fatigue


def problem(seed, **options):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, int(rng.integers(2, 6)), **options)
    structure = bp.Structure(**spec)
    return structure, BruteForce(spec), lambda **how: random_rates(rng, spec["costs"], **how)


@pytest.mark.parametrize("seed", range(20))
def test_polynomial_and_gradient_match_enumeration(seed):
    structure, brute, rates = problem(seed)
    strategy, p = bp.optimize(structure, rates()), rates()
    cost = brute.cost_of(strategy.next, p)
    assert float(bp.cost_polynomial(strategy).subs(p)) == pytest.approx(cost)
    slopes = {x: (brute.cost_of(strategy.next, p | {x: p[x] + 0.01}) - cost) / 0.01 for x in p}
    symbolic = {name: float(x.subs(p)) for name, x in bp.cost_gradient(strategy).items()}
    assert symbolic == pytest.approx(slopes, abs=1e-8)
    assert bp.cost_gradient(strategy, p) == pytest.approx(slopes, abs=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_beats_holds_just_where_the_cost_is_lower(seed):
    structure, brute, rates = problem(seed)
    first, second = bp.optimize(structure, rates()), in_order(structure, structure.experiments)
    condition = bp.beats(first, second)
    for _ in range(8):
        p = rates()
        cheaper = brute.cost_of(first.next, p) < brute.cost_of(second.next, p) - 1e-9
        assert bool(condition.subs(p)) == cheaper


def test_beats_drops_factors_of_one_sign():
    structure = bp.Structure("g & (a | b)", costs={"g": 1, "a": 1, "b": 2.5})
    a_first, b_first = (in_order(structure, order) for order in ("gab", "gba"))
    a, b = sp.symbols("a b")
    assert bp.beats(a_first, b_first) == (5 * a > 2 * b)
    assert bp.beats(b_first, a_first) == (2 * b > 5 * a)
    assert bp.beats(a_first, a_first) is sp.false

    free = bp.Structure("a | b", costs={"a": 0, "b": 1})
    assert bp.beats(in_order(free, "ab"), in_order(free, "ba")) is sp.true
    assert bp.beats(in_order(free, "ba"), in_order(free, "ab")) is sp.false


@pytest.mark.parametrize("seed", range(20))
def test_the_factors_are_those_that_sympy_finds(seed):
    rng, (ring, *variables) = np.random.default_rng(seed), sp.ring("a:h", sp.QQ)
    whole = ring(sp.QQ(int(rng.choice([-3, 5])), 7))
    for group in np.split(rng.permutation(8), np.sort(rng.choice(8, 3))):
        terms = ([variables[i] for i in group if rng.random() < 0.5] for _ in range(5))
        whole *= sum(math.prod(x, start=ring(int(rng.integers(-9, 9)))) for x in terms) or 1
    sign, *found = _factors(whole)
    assert {x.monic() for x in found} == {x.monic() for x, _ in whole.factor_list()[1]}
    assert math.prod(found, start=sign).LC * whole.LC > 0


def test_costs_that_depend_on_order_and_outcome():
    strategy = bp.optimize(Fatigue(), {"a": 0.9, "b": 0.5, "c": 0.1})
    a, b, c = sp.symbols("a b c")
    by_hand = 2 - a + (1 - a) * (4 * (2 - b) + (1 - b) * 9 * (2 - c))
    assert bp.cost_polynomial(strategy) == sp.expand(by_hand)


def test_any_name_is_a_symbol_and_decimals_are_exact():
    setups = {"rig": {"cost": 0.2, "experiments": ["E"]}}
    structure = bp.Structure("`x + y` & E", costs={"x + y": 1, "E": 0.1}, setups=setups)
    cost = bp.cost_polynomial(written_order(structure))
    assert cost == 1 + sp.Rational(3, 10) * sp.Symbol("x + y")
    assert cost.subs({"x + y": 1}) == sp.Rational(13, 10)


def test_too_many_terms_are_refused_but_numbers_are_not():
    names = [f"x{i}" for i in range(40)]
    strategy = written_order(bp.Structure(" | ".join(names), dict.fromkeys(names, 1)))
    with pytest.raises(bp.TooLargeError, match="cost_gradient"):
        bp.cost_polynomial(strategy)
    assert bp.cost_gradient(strategy, dict.fromkeys(names, 0.5))["x0"] == pytest.approx(-2)


def test_bad_arguments():
    one, other = (written_order(bp.Structure(x, {x: 1})) for x in "ab")
    with pytest.raises(bp.BayesPAOError, match=r"\['a', 'b'\]"):
        bp.beats(one, other)
    with pytest.raises(bp.BayesPAOError, match="is a Structure"):
        bp.cost_polynomial(one.structure)


@pytest.mark.parametrize("awkward", [False, True])
def test_lemma_1(awkward):
    """The optimum for wrong rates is worse by at most 2 Σ D ρ |p − p̂|, and so is each slope."""
    regrets = []
    for seed in range(100):
        structure, brute, rates = problem(seed, awkward=awkward)
        p, wrong = rates(awkward=awkward), rates(awkward=awkward)
        p_hat = p | dict(list(wrong.items())[: 1 + seed % len(p)])
        most, reach = remaining_costs(structure), reach_probabilities(structure, p)
        strategy = bp.optimize(structure, p_hat)
        regrets.append(brute.cost_of(strategy.next, p) - brute.optimal_cost(p))
        assert regrets[-1] <= 2 * sum(most[x] * reach[x] * abs(p[x] - p_hat[x]) for x in p) + 1e-9
        for name, slope in bp.cost_gradient(strategy, p).items():
            assert abs(slope) <= most[name] * reach[name] + 1e-9
    assert np.count_nonzero(np.array(regrets) > 1e-6) >= 10
