"""Error models: fitted to solved instances, and used to correct a heuristic."""

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from bayespao.search.training import gather
from models.trees.run import grow, measure, search
from tests.search import problems

QUICK = {"draws": 300, "tune": 400, "chains": 2, "cores": 1, "compute_convergence_checks": False}


def fitted(solved, **options):
    return bp.fit_error_model(solved, random_seed=0, progressbar=False, **QUICK, **options)


@pytest.fixture(scope="module")
def model():
    return fitted([search(tree, "pooled", 4) for tree in grow(10, 500, bias=0.01)])


def test_bias_and_noise_are_recovered_from_searches_alone(model):
    assert model.depths == [1, 2, 3]
    assert model.bias == pytest.approx(0.01 * np.array(model.typical), abs=0.6)
    assert model.noise == pytest.approx([10**0.5] * 3, rel=0.15)
    assert not model.idata["sample_stats"]["diverging"].any()


def test_the_correction_restores_the_quality_of_solutions(model):
    trees = grow(100, bias=0.01)
    raw, corrected = measure(trees, "pooled"), measure(trees, "pooled", error_model=model)
    assert corrected.gap < 0.05 < raw.gap
    assert corrected.expanded < 40


def test_a_model_survives_a_file(model, tmp_path):
    bp.save(model, tmp_path / "errors.nc")
    loaded = bp.load(tmp_path / "errors.nc")
    assert [loaded.correction(depth) for depth in range(6)] == [*map(model.correction, range(6))]
    assert loaded.idata["posterior"].equals(model.idata["posterior"])
    assert loaded.model.named_vars.keys() == model.model.named_vars.keys()


def test_corrected_estimates_cannot_be_fitted_again(model):
    with pytest.raises(bp.BayesPAOError, match="already corrected"):
        bp.fit_error_model(search(grow(1)[0], "pooled", error_model=model))


@pytest.mark.parametrize("seed", [True, [1, 2], -1])
def test_a_seed_must_be_a_whole_number(seed):
    with pytest.raises(bp.BayesPAOError, match="random_seed is"):
        bp.fit_error_model([], random_seed=seed)


def test_heavy_tails_ignore_wild_estimates_and_find_the_slope():
    rng = np.random.default_rng(0)
    family = np.arange(200) // 10
    truth = rng.normal(rng.uniform(10, 100, 20)[family], 2)
    estimate = rng.normal(0.7 * truth, 1) + 40 * (rng.random(200) < 0.05)
    frame = pd.DataFrame({"depth": 1, "family": family, "estimate": estimate, "cost_to_go": truth})
    offset, gain, _ = fitted(frame, heavy_tails=True).correction(1)
    assert offset + gain * 0.7 * np.array([20, 90]) == pytest.approx([20, 90], abs=0.6)


@pytest.mark.parametrize(("make", "noise"), [(problems.hops, 3.0), (problems.roads, 0.05)])
def test_an_unbiased_heuristic_on_a_graph_is_found_unbiased(make, noise):
    errors = fitted([make(seed, noise).search(z=8) for seed in range(10)])
    assert abs(np.mean(errors.bias)) < 0.25 * noise
    assert np.mean(errors.noise) == pytest.approx(noise, rel=0.2)


def test_deep_searches_are_cut_into_bands_with_enough_known_costs():
    solved = gather(
        [problems.terrain(seed).search() for seed in range(4)], np.random.default_rng(0)
    )
    depths, band = solved.bands
    assert 4 <= len(depths) <= 8
    assert np.bincount(band, solved.known).min() >= 8


@pytest.mark.parametrize(
    ("solved", "message"),
    [
        ([], "0 estimates"),
        ("solved.csv", "give search results or DataFrames"),
        (pd.DataFrame({"depth": [1], "estimate": [1]}), "no column 'cost_to_go'"),
        (pd.DataFrame({"depth": [1], "estimate": ["a"], "cost_to_go": [1]}), "must hold numbers"),
        (pd.DataFrame({"depth": [-1], "estimate": [1], "cost_to_go": [1]}), "depth is -1"),
        (pd.DataFrame({"depth": 1, "estimate": range(9), "cost_to_go": range(9)}), "no noise"),
    ],
)
def test_bad_input_is_named(solved, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.fit_error_model(solved)
