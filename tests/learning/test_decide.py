import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr

import bayespao as bp
from tests.brute_force import BruteForce, random_spec

BOTH = bp.Structure("a & b", costs={"a": 1, "b": 1})
DIMS = ("chain", "draw", "experiment")
VALUES = np.array([[[0.9, 0.2], [0.7, 0.4]], [[0.8, 0.1], [0.4, 0.5]]])
DRAWS = xr.DataArray(VALUES, {"chain": [0, 1], "draw": [0, 1], "experiment": ["a", "b"]}, DIMS)
TREE = xr.DataTree.from_dict({"posterior": DRAWS.to_dataset(name="p")})
SITES = xr.concat([DRAWS, 1 - DRAWS], "site").assign_coords(site=["north", "south"])


@pytest.mark.parametrize("seed", range(10))
def test_the_strategy_has_the_least_cost_averaged_over_draws(seed):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 5)
    structure, rates = bp.Structure(**spec), rng.beta(0.3, 0.3, (1, 4, 5))
    plan = bp.decide(structure, xr.DataArray(rates, dims=DIMS))
    mixture = bp.Mixture(structure.experiments, np.ones(4), rates[0])
    assert plan.expected_cost == pytest.approx(BruteForce(spec).optimal_cost(mixture))


@pytest.mark.parametrize(
    ("posterior", "options"),
    [
        (TREE, {}),
        (TREE["posterior"], {}),
        (DRAWS.to_dataset(name="rate"), {"var_name": "rate"}),
        (DRAWS.drop_vars("experiment"), {}),
        (DRAWS.isel(experiment=[1, 0]).rename(experiment="test").transpose(), {}),
        (DRAWS.reindex(experiment=["c", "b", "a"], fill_value=0), {}),
        (xr.DataArray(VALUES.reshape(4, 2), dims=("draw", "k")), {}),
        (az.extract(TREE), {}),
        (SITES, {"coords": {"site": "north"}}),
    ],
)
def test_draws_are_read_in_any_layout(posterior, options):
    plan = bp.decide(BOTH, posterior, epsilon=0.05, **options)
    p = plan.idata["posterior"]["p"]
    assert (p.dims, p.sel(experiment="b").mean()) == (DIMS, pytest.approx(0.3))
    assert (plan.strategy.next({}), plan.expected_cost) == ("b", pytest.approx(1.3))
    assert plan.decisions().regret.mean == pytest.approx(0.025)
    assert plan.decisions().probability_within_epsilon == 0.75
    assert not plan.certified


def test_the_users_draws_are_kept_and_left_alone():
    tree = xr.DataTree.from_dict({"posterior": SITES.to_dataset(name="p")})
    before = tree.copy(deep=True)
    plan = bp.decide(BOTH, tree, coords={"site": "south"})
    xr.testing.assert_identical(tree, before)
    assert plan.idata["posterior"]["p_supplied"].equals(SITES)
    assert plan.strategy.next({}) == "a"


def test_latent_classes_of_one_group_give_the_joint_distribution():
    structure = bp.Structure("x & y & z", costs=dict.fromkeys("xyz", 1))
    opposites, dims = [[1, 0, 0.45], [0, 1, 0.45]], ("draw", "group", "latent_class")
    posterior = xr.Dataset(
        {
            "class_weights": (dims, [[[0.5, 0.5], [1, 0]]]),
            "class_rates": ((*dims, "experiment"), [[opposites, opposites]]),
        }
    )
    posterior["p"] = (posterior["class_weights"] * posterior["class_rates"]).sum("latent_class")
    costs = [bp.decide(structure, posterior, coords={"group": g}).expected_cost for g in (0, 1)]
    assert costs == pytest.approx([1.5, 1])


def test_a_logistic_regression_is_sampled_and_evaluated_for_one_site():
    age = np.linspace(-1, 1, 60)
    chances = 1 / (1 + np.exp(-np.outer(age, [2, -2])))
    with pm.Model(coords={"test": ["a", "b"]}) as model:
        slope = pm.Normal("slope", 0, 2, dims="test")
        seen = np.random.default_rng(0).random((60, 2)) < chances
        pm.Bernoulli("seen", logit_p=age[:, None] * slope, observed=seen)
        pm.Deterministic("p", pm.math.sigmoid(0.9 * slope), dims="test")
    options = {"chains": 2, "cores": 1, "draws": 400, "tune": 200, "progressbar": False}
    plan, again = (bp.decide(BOTH, model, random_seed=1, **options) for _ in range(2))
    assert plan.model is model
    assert plan.idata["posterior"].equals(again.idata["posterior"])
    assert plan.idata["posterior"]["regret"].shape == (2, 400)
    assert (plan.strategy.next({}), plan.expected_cost) == ("b", pytest.approx(1.15, abs=0.1))
    verdicts = bp.diagnose(plan)["verdict"]
    assert list(verdicts[["divergences", "leave-one-out", "rates"]]) == ["pass", "pass", "unknown"]


@pytest.mark.parametrize(
    ("posterior", "options", "message"),
    [
        (VALUES, {}, "ndarray with no posterior group"),
        (pm.Model(), {}, "model does not define 'p'"),
        (TREE, {"var_name": "q"}, r"does not define 'q'.*\['p'\]"),
        (TREE, {"draws": 10}, "they need a pm.Model"),
        (DRAWS.isel(draw=0), {}, "give draws along"),
        (DRAWS.assign_coords(experiment=["a", "c"]), {}, "0 entries for 'b'"),
        (DRAWS * 2, {}, "rate of 'a' is 1.8"),
        (DRAWS.where(DRAWS > 0.1), {}, "rate of 'b' is nan"),
        (SITES, {}, "Pick a label"),
        (SITES, {"coords": {"site": "east"}}, "coords is {'site': 'east'}"),
    ],
)
def test_unusable_posteriors_are_explained(posterior, options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.decide(BOTH, posterior, **options)


def test_swapped_arguments_are_explained():
    with pytest.raises(bp.BayesPAOError, match=r"call bp.decide\(structure, posterior\)"):
        bp.decide(TREE, BOTH)
