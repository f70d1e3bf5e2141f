"""The recursion against a list of every rival, and the bets against their own expectation."""

import itertools

import numpy as np
import pytest

import bayespao as bp
from bayespao.learning.certificates.betting import Bettor, Forecast, _shares
from bayespao.learning.certificates.book import stage_share
from bayespao.learning.certificates.claims import UNSPLIT_SHARE, Bet, Claim, unsplit_bet
from bayespao.learning.certificates.rivals import rivals_of
from bayespao.learning.certificates.wealth import RISK, Rows, least_log_wealth
from bayespao.strategy.lattice import lattice_of
from bayespao.strategy.orders import in_order
from tests.brute_force import BruteForce, random_rates, random_spec


def every_rival(brute, seen=()):
    """Yield each legal strategy as the list of its leaves."""
    if brute.verdict(dict(seen)) is not None:
        yield [dict(seen)]
        return
    for name in brute.allowed(dict(seen)):
        sides = [list(every_rival(brute, (*seen, (name, x)))) for x in (False, True)]
        yield from (a + b for a, b in itertools.product(*sides))


def setting(seed, n=3):
    """Return a random problem, a candidate, and every rival's cost in each world."""
    rng = np.random.default_rng(seed)
    while (brute := BruteForce(spec := random_spec(rng, n))).verdict({}) is not None:
        pass
    structure = bp.Structure(**spec)
    candidate = bp.optimize(structure, random_rates(rng, structure.experiments))
    costs = [
        sum(brute.cost(leaf) * brute.matching(leaf) for leaf in leaves)
        for leaves in every_rival(brute)
    ]
    worlds = brute.worlds.astype(np.int8)
    losses = candidate.costs(worlds) - np.array(costs)
    return rng, candidate, rivals_of(lattice_of(structure)), worlds, losses


@pytest.mark.parametrize("seed", range(25))
def test_least_wealth_is_that_of_the_worst_listed_rival(seed):
    rng, candidate, rivals, worlds, losses = setting(seed, n=3 + seed % 2)
    counts, bettor = rng.integers(0, 9, len(worlds)).astype(float), Bettor(candidate, rivals, 3.0)
    size = RISK / max(losses.max(), 0.1)
    rows, safe = Rows(rivals.states(worlds), counts), np.zeros((len(rivals.leaves), 1), bool)
    least = least_log_wealth(rivals, rows, bettor.dearest, np.array([size]), 0.2, safe)
    assert bettor.largest_loss == pytest.approx(losses.max(), abs=1e-9)
    assert least.min() == pytest.approx((np.log1p(-size * (losses - 0.2)) @ counts).min())


@pytest.mark.parametrize("seed", range(25))
def test_blanking_cells_never_adds_evidence(seed):
    rng, candidate, rivals, worlds, _ = setting(seed, n=4)
    whole = worlds[rng.integers(len(worlds), size=60)]
    part = np.where(rng.random(whole.shape) < 0.1, -1, whole)
    bettor = Bettor(candidate, rivals, 3.0)
    with_all, with_some = (
        bettor.evidence(Rows(rivals.states(x), np.ones(60)), 0.3, rivals, by_move=False)
        for x in (whole, part)
    )
    assert with_some <= with_all * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_a_false_claim_has_expected_evidence_of_at_most_its_delta(seed):
    """Over all logs of three items, under any joint distribution, with ε just under the regret."""
    rng, candidate, rivals, worlds, losses = setting(seed + 100)
    chances = rng.dirichlet(np.full(len(worlds), 0.5))
    regret = (losses @ chances).max()
    if regret < 1e-6:
        assert (losses @ chances).max() == pytest.approx(0, abs=1e-6)
        return
    belief = bp.Mixture(candidate.structure.experiments, [1], rng.random((1, 3)))
    bettor, mean = Bettor(candidate, rivals, 0.0, Forecast(belief, 30, regret)), 0.0
    for log in map(list, itertools.product(range(len(worlds)), repeat=3)):
        rows = Rows(rivals.states(worlds[log]), np.ones(3))
        evidence = bettor.evidence(rows, 0.999 * regret, rivals, by_move=False)[0]
        mean += chances[log].prod() * evidence
    assert 0 < mean <= 1


def test_the_bound_is_where_the_evidence_turns():
    structure = bp.examples.hepatitis()
    rivals, p = rivals_of(lattice_of(structure)), dict.fromkeys(structure.experiments, 0.4)
    log = bp.simulate(structure, p, 300, random_seed=0).astype("Int8").fillna(-1).to_numpy(np.int8)
    rows = Rows(rivals.states(log), np.ones(300))
    claim = Claim(rivals, [Bet(Bettor(bp.optimize(structure, p), rivals, 3.0), rows)])
    for guess in (1e-3, 0.1, 0.3, 100):
        bound = claim.bound(guess)
        assert claim.margin(bound) >= 0 > claim.margin(0.97 * bound)
    for epsilon in np.linspace(bound, 1.2 * bound, 30):
        assert claim.bound(epsilon) <= epsilon


def test_the_parts_of_delta_sum_to_at_most_one():
    assert UNSPLIT_SHARE + sum(map(stage_share, range(10_000))) <= 1
    ranks = np.arange(-20, 5000)
    assert _shares(ranks, np.array([-7, 0, 0]), np.array([3, 0, -2])).sum(axis=1).max() <= 1
    assert _shares(ranks, np.array([-7]), None).sum() == pytest.approx(1, abs=1e-3)


def test_unsplit_bets_share_their_delta_among_all_orders():
    structure = bp.Structure("a & b & c", costs={"a": 1, "b": 2, "c": 3})
    rivals, nothing = rivals_of(lattice_of(structure)), Rows(np.zeros(0, int), np.zeros(0))
    bets = [
        unsplit_bet(in_order(structure, order), rivals, nothing, 0.05)
        for order in itertools.permutations("abc")
    ]
    assert sum(np.exp(-bet.bettor.needed) for bet in bets) == pytest.approx(0.05 * UNSPLIT_SHARE)
