"""A result's posterior, and saving it."""

from itertools import pairwise

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayespao as bp
from models.trees.run import grow, search
from tests.search import problems

TREE = bp.examples.random_tree(random_seed=1)


@pytest.fixture(scope="module")
def result():
    return bp.bhs(*TREE.problem, noise=TREE.noise)


@pytest.fixture(scope="module")
def sampled(result):
    return pm.sample(
        1000, model=result.model, chains=4, cores=1, target_accept=0.9, random_seed=0, quiet=True
    )


def test_nuts_samples_the_model_cleanly(sampled):
    assert not sampled["sample_stats"]["diverging"].any()
    assert max(x.max() for x in az.rhat(sampled).data_vars.values()) < 1.01


@pytest.mark.parametrize("name", ["within", "between", "depth_mean", "family_mean"])
def test_the_draws_without_pymc_match_nuts(result, sampled, name):
    ours, nuts = (x["posterior"][name] for x in (result.idata, sampled))
    over, spread = ("chain", "draw"), nuts.std(("chain", "draw"))
    for share in (0.1, 0.5, 0.9):
        assert (abs(ours.quantile(share, over) - nuts.quantile(share, over)) < 0.25 * spread).all()


def test_the_closed_forms_match_nuts(result, sampled):
    siblings, draws = result.modelled.siblings, az.extract(sampled)
    within2 = draws["within"].to_numpy() ** 2
    factor = siblings.variance[:, None] / (siblings.variance[:, None] + within2)
    means = (1 - factor) * siblings.value[:, None] + factor * draws["family_mean"].values[
        siblings.group
    ]
    sd = np.sqrt(means.var(axis=1) + (factor * within2).mean(axis=1))
    closed_mean, closed_sd = (column[result.modelled.node] for column in result.beliefs)
    assert (np.abs(closed_mean - means.mean(axis=1)) < 0.4 * sd).all()
    assert closed_sd == pytest.approx(sd, rel=0.25)


def test_arviz_and_pymc_take_the_draws(result):
    assert {"within", "between", "depth_mean[1]"} <= set(az.summary(result.idata).index)
    few = result.idata.isel(draw=slice(5))
    computed = pm.compute_log_likelihood(
        few.drop_nodes("log_likelihood"), model=result.model, progressbar=False
    )
    np.testing.assert_allclose(
        computed["log_likelihood"]["estimate"], few["log_likelihood"]["estimate"]
    )
    predicted = pm.sample_posterior_predictive(few, model=result.model, progressbar=False)
    assert predicted["posterior_predictive"]["estimate"].shape == (4, 5, len(result.modelled.node))


@pytest.mark.parametrize("goal", [0, 1, 300])
def test_a_search_without_noise_has_a_posterior_too(goal):
    result = bp.bhs(0, lambda x: [(x + 1, 1), (x + 2, 1)], lambda _: 0, goal.__eq__)
    assert np.isfinite(az.summary(result.idata, var_names="within", round_to="none")["mean"]).all()


def test_a_large_search_has_a_small_posterior():
    result = bp.bhs(*TREE.problem, noise=TREE.noise, method="conventional", z=2)
    assert len(result.fitted) > 5000
    assert result.idata.nbytes < 40e6


def test_the_chance_of_a_better_solution_tracks_how_often_there_is_one():
    for z in (0, 3):
        runs = [(tree, search(tree, "pooled", z)) for tree in grow(60)]
        said, was = np.mean([(x.prob_better, tree.gap(x.cost) > 1e-12) for tree, x in runs], axis=0)
        assert said == pytest.approx(was, abs=0.2)


def test_the_frame_reveals_only_true_costs_to_go():
    problem = problems.ragged_tree(0, size=300)
    known = problem.search(z=20).to_frame().dropna(subset="cost_to_go")
    assert len(known) > 10
    assert known.cost_to_go.tolist() == pytest.approx([problem.to_go[x] for x in known.state])


def test_a_result_survives_a_file(tmp_path):
    states = [None, "<b>$x$", (1, (2.5, "a")), frozenset({1, (2, 3)}), np.int64(7)]
    edges = {a: [(b, 1), (("side", i), 2)] for i, (a, b) in enumerate(pairwise(states))}
    result = bp.bhs(None, lambda x: edges.get(x, []), lambda _: [1, 2], lambda x: x == 7)
    bp.save(result, tmp_path / "search.nc")
    loaded = bp.load(tmp_path / "search.nc")
    assert (loaded.path, repr(loaded)) == (states, repr(result).replace("np.int64(7)", "7"))
    pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame())
    assert loaded.idata.equals(result.idata)


def test_a_state_that_json_cannot_hold_is_refused_by_name(tmp_path):
    result = bp.bhs((1, range(3)), list, len, lambda _: True)
    with pytest.raises(bp.BayesPAOError, match=r"\(1, range\(0, 3\)\) cannot be saved"):
        bp.save(result, tmp_path / "search.nc")
