import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayespao as bp
from bayespao.inference import draw_costs
from bayespao.inference.classes import Classes
from bayespao.inference.decisions import decisions
from bayespao.inference.draws import classes_of
from bayespao.inference.posterior import plan_posterior
from bayespao.strategy.orders import written_order
from tests.brute_force import BruteForce, random_spec
from tests.inference.populations import (
    TWO_CLASSES,
    fitted,
    frame,
    independent,
    mixed,
    names,
)


def posterior_of(population):
    strategy = bp.optimize(population.structure, population.mixture)
    return plan_posterior(population, strategy, random_seed=0), strategy


@pytest.mark.parametrize("seed", range(6))
def test_cost_regret_and_saving_of_each_draw_match_brute_force(seed):
    spec = random_spec(np.random.default_rng(seed), 4)
    structure, brute = bp.Structure(**spec), BruteForce(spec)
    truth = bp.Mixture(structure.experiments, *map(np.array, TWO_CLASSES))
    plan = bp.fit(structure, bp.simulate(structure, truth, 15 + 40 * seed, random_seed=seed))
    posterior = plan.idata["posterior"]
    weights, rates = classes_of(posterior, structure.experiments)
    for d in 0, 1234, posterior["regret"].to_numpy().argmax():
        p = bp.Mixture(structure.experiments, weights[d], rates[d])
        cost = brute.cost_of(plan.strategy.next, p)
        saving = brute.cost_of(written_order(structure).next, p) - cost
        ours = [posterior[x].to_numpy().flat[d] for x in ("expected_cost", "regret", "saving")]
        assert ours == pytest.approx([cost, cost - brute.optimal_cost(p), saving], abs=1e-9)


def test_regret_of_a_long_conjunction_is_exact_and_a_pool_gives_a_floor(monkeypatch):
    population = fitted(independent(np.random.default_rng(0), 30, np.full(20, 0.6)))
    posterior = posterior_of(population)[0]["posterior"]
    in_order = np.sort(posterior["p"], axis=-1)
    optimum = 1 + in_order.cumprod(axis=-1)[..., :-1].sum(axis=-1)
    assert np.allclose(posterior["regret"], posterior["expected_cost"] - optimum)

    monkeypatch.setattr(draw_costs, "SOLVED_BY_DRAW", {"flat": 0})
    idata, strategy = posterior_of(population)
    floor = idata["posterior"]["regret_at_least"]
    assert "regret" not in idata["posterior"]
    assert (floor <= posterior["regret"] + 1e-9).all()
    assert floor.mean() > posterior["regret"].mean() / 3
    assert "at least" in repr(decisions(idata, strategy, 0.1))


def test_simulated_costs_follow_the_exact_ones():
    rng, rule = np.random.default_rng(1), f"atleast(8, {', '.join(names(20))})"
    structure = bp.Structure(rule, costs=dict(zip(names(20), rng.uniform(1, 9, 20), strict=True)))
    centres = rng.uniform(0.2, 0.8, (2, 20))
    rates = rng.beta(99 * centres, 99 * (1 - centres), (300, 2, 20))
    drawn = Classes(rng.dirichlet([60, 40], 300), rates)
    exact = draw_costs.costs_by_draw(written_order(structure), drawn)
    vars(strategy := written_order(structure))["full_table"] = None  # as if too large to unroll
    assert abs(draw_costs.costs_by_draw(strategy, drawn) - exact).mean() < exact.std() / 4


def test_decisions_match_integrals_over_the_beta_posteriors():
    """Two checks of unit cost: the first is well known, and the second has run four times."""
    rows = np.array([[1, -1]] * 4000 + [[0, -1]] * 5996 + [[0, 1], [0, 1], [0, 0], [0, 0]])
    found = decisions(*posterior_of(fitted(rows, independent=True)), epsilon=0.1)
    second = stats.beta(2.5, 2.5)
    regret = second.expect(lambda p: max(0.4 - p, 0))
    assert found.expected_cost.mean == pytest.approx(1.4, abs=1e-3)
    assert found.regret.mean == pytest.approx(regret, rel=0.08)
    assert found.probability_within_epsilon == pytest.approx(second.sf(0.3), abs=0.02)
    assert (found.saving.mean, found.probability_of_saving) == (0, 0)
    assert found.value_of_information == pytest.approx({"e0": 0, "e1": regret}, rel=0.08)
    assert found.sample_next == "e1"


def test_the_next_sample_is_not_simply_the_least_known_experiment():
    structure = bp.Structure("e0 & e1 & e2", costs={"e0": 1, "e1": 1, "e2": 500})
    rows = np.full((400, 3), -1)
    rows[:, 0], rows[:10, 1] = np.arange(400) % 2, np.arange(10) % 2
    assert bp.fit(structure, frame(rows)).decisions().sample_next == "e1"


def test_a_settled_choice_leaves_nothing_to_sample():
    rows = independent(np.random.default_rng(2), 5000, [0.9, 0.1])
    found = decisions(*posterior_of(fitted(rows)), epsilon=0.01)
    assert (found.sample_next, found.probability_within_epsilon) == (None, 1)
    assert found.saving.low < 0.8 < found.saving.high


def test_one_seed_fixes_the_fit_the_draws_and_the_checks():
    structure = fitted([[1] * 4]).structure
    log = frame(mixed(np.random.default_rng(3), 200, *TWO_CLASSES))
    first, again, other = (bp.fit(structure, log, random_seed=seed) for seed in (5, 5, 6))
    xr.testing.assert_identical(first.idata, again.idata)
    assert first.decisions() == again.decisions() != other.decisions()
    assert bp.diagnose(first).equals(bp.diagnose(again))
