"""The box of rates, and the bounds over it, against brute force."""

import itertools

import numpy as np
import pytest

import bayespao as bp
from bayespao.learning.certificates.box import Box, Trials
from bayespao.learning.certificates.corners import corners_of, useful_rivals
from bayespao.learning.certificates.intervals import bound_over
from bayespao.strategy.lattice import lattice_of
from tests.brute_force import BruteForce, random_costs, random_spec

UNKNOWN = np.array([np.nan])


def box_of(passed, failed, lost=0):
    return np.ravel(Trials(*np.array([[passed], [failed], [lost]])).box(UNKNOWN, 0.05))


def test_intervals_have_the_reference_values():
    assert box_of(0, 100) == pytest.approx([0, 0.0570286], abs=1e-7)
    assert box_of(30, 70) == pytest.approx([0.1656515, 0.4628399], abs=1e-7)
    assert box_of(0, 0).tolist() == [0, 1]


def test_a_lost_outcome_may_have_gone_either_way():
    assert box_of(30, 60, lost=10).tolist() == [box_of(30, 70)[0], box_of(40, 60)[1]]


def test_intervals_hold_at_every_look_at_once():
    passed = (np.random.default_rng(0).random((300, 400)) < 0.3).cumsum(axis=1)
    failed, missed = np.arange(1, 401) - passed, 0
    for run in zip(passed, failed, 0 * passed, strict=True):
        low, high = Trials(*run).box(np.full(400, np.nan), 0.2 * 400)  # 0.2 for each interval
        missed += ((low > 0.3) | (high < 0.3)).any()
    assert 0 < missed <= 0.2 * 300


def random_box(rng, n, width):
    centre = rng.uniform(0.02, 0.98, n)
    low, high = (np.clip(centre + x * width * rng.random(n), 0, 1) for x in (-1, 1))
    return Box(low, high), centre


def regrets(spec, strategy, points):
    brute = BruteForce(spec)
    rates = [dict(zip(brute.names, point, strict=True)) for point in points]
    return np.array([strategy.expected_cost(p) - brute.optimal_cost(p) for p in rates])


@pytest.mark.parametrize("seed", range(30))
def test_corners_give_the_greatest_regret_and_keep_an_optimum(seed):
    rng = np.random.default_rng(seed)
    while BruteForce(spec := random_spec(rng, 4, awkward=seed % 3 == 0)).verdict({}) is not None:
        pass
    structure, (box, centre) = bp.Structure(**spec), random_box(rng, 4, 0.3)
    strategy = bp.optimize(structure, dict(zip(structure.experiments, centre, strict=True)))
    corners = corners_of(useful_rivals(lattice_of(structure)), box, centre)
    worst = regrets(spec, strategy, itertools.product(*np.column_stack(box))).max()
    assert corners.regret_bound(strategy) == pytest.approx(worst, abs=1e-9)
    for p in rng.uniform(*box, (3, 4)):
        best = BruteForce(spec).optimal_cost(dict(zip(structure.experiments, p, strict=True)))
        assert corners_of(corners.rivals, Box(p, p), p).optima[0] == pytest.approx(best)


SHAPES = [
    {"rule": "a & ~b & c & d & e"},
    {"rule": "a | b | ~c | d | e"},
    {"rule": "a & b | ~c & d | e"},
    {"rule": "(a | ~b | c) & (d | e)"},
    {"rule": "a & b & c & d & ~e", "requires": {"b": "a", "e": "b"}},
    {"rule": "a | ~b | c | d | e", "setups": {"s": {"cost": 4, "experiments": ["a", "c"]}}},
    {"rule": "atleast(2, a, b, c, d, e)"},
    {"rule": "a & (b | c & d) ^ e", "requires": {"d": "a | b"}},
]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape["rule"])
@pytest.mark.parametrize("width", [0.02, 0.2, 0.9])
def test_the_bound_for_large_structures_covers_every_corner(shape, width):
    rng = np.random.default_rng([len(shape["rule"]), int(100 * width)])
    for trial in range(6):
        structure = bp.Structure(**shape, costs=random_costs(rng, "abcde", awkward=trial < 2))
        box, centre = random_box(rng, 5, width)
        found = bound_over(structure, box, centre)
        corners = np.array(list(itertools.product(*np.column_stack(box))))
        optima = lattice_of(structure).optimal_costs(np.ones((32, 1)), corners[:, None])
        assert (found.strategy.expected_costs(corners) - optima).max() <= found.bound + 1e-9
        assert np.isfinite(found.blame).all()
        assert bound_over(structure, Box(centre, centre), centre).bound < 1e-9


def test_an_inexact_optimiser_s_gap_is_inside_the_bound():
    names, rng = [f"x{i}" for i in range(60)], np.random.default_rng(0)
    rule = " + ".join(f"{1 + i % 7}*{name}" for i, name in enumerate(names)) + " >= 120"
    p = rng.uniform(0.2, 0.8, 60)
    found = bound_over(bp.Structure(rule, random_costs(rng, names)), Box(p, p), p, effort=0.1)
    assert found.bound >= found.cost - found.strategy.lower_bound - 1e-9 > 0
    assert "not proved optimal" in found.remark
