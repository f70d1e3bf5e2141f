import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayespao as bp
from tests.inference.populations import fitted
from tests.shared_data import reference


def test_priors_are_plain_data_that_can_be_changed():
    priors = dataclasses.replace(bp.Priors(rates={"e1": [9, 1]}), rate=(1, 3))
    assert bp.Priors.from_record(json.loads(json.dumps(priors.to_record()))) == priors
    assert fitted(np.zeros((0, 2)), priors=priors).p == {"e0": 0.25, "e1": 0.9}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"e0": (0, 1)}}, "prior of 'e0'"),
        ({"priors": {"e0": 0.5}}, "two positive numbers"),
        ({"priors": {"typo": (1, 1)}}, "'typo', which is no experiment"),
        ({"priors": (1, 1)}, "give a Priors"),
        ({"known": {"e0": 1.5}}, "known probability of 'e0' is 1.5"),
        ({"known": {"e0": float("nan")}}, "known probability of 'e0' is nan"),
        ({"known": {"typo": 0.5}}, "'typo', which is no experiment"),
        ({"known": [0.5]}, "give a mapping"),
    ],
)
def test_bad_priors_are_named(options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        fitted([[1, 0]], **options)


def test_the_beta_prior_of_the_rat_tumours():
    rats = pd.read_csv(reference("data/empirical-bayes/rat-tumors.csv"), comment="#")
    assert bp.fit_beta_prior(rats["y"], rats["K"]) == pytest.approx((2.3416, 14.1148), rel=1e-4)


@pytest.mark.parametrize("truth", [(0.3, 0.4), (2, 14), (40, 10)])
def test_no_nearby_beta_prior_is_likelier(truth):
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 200, 300)
    passes = rng.binomial(trials, rng.beta(*truth, 300))
    prior = bp.fit_beta_prior(passes, trials)
    nearby = prior * np.exp(rng.normal(0, 0.01, (50, 2)))
    best, *others = (stats.betabinom.logpmf(passes, trials, *x).sum() for x in [prior, *nearby])
    assert best >= max(others)
    assert prior == pytest.approx(truth, rel=0.3)


@pytest.mark.parametrize(
    ("passes", "trials"), [([], []), ([0], [0]), ([0, 0], [50, 50]), ([50], [50]), ([5, 5], [9, 9])]
)
def test_extreme_counts_give_a_proper_prior(passes, trials):
    prior = bp.fit_beta_prior(passes, trials)
    assert 0 < prior.mean < 1
    assert 0 < prior.strength <= max(sum(trials), 2) + 1e-9
    assert bp.Priors(rate=prior).rate == prior


@pytest.mark.parametrize(("passes", "trials"), [([3], [2]), ([-1], [2]), ([1, 2], [3, 4, 5])])
def test_impossible_counts_are_refused(passes, trials):
    with pytest.raises(bp.BayesPAOError, match="passes"):
        bp.fit_beta_prior(passes, trials)
