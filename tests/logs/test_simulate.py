import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import bayespao as bp

GUARDED = bp.Structure("a & b & c", costs=dict.fromkeys("abc", 1), requires={"b": "a", "c": "b"})
P = {"a": 0.6, "b": 0.3, "c": 0.8}


def test_rates_hold_where_an_experiment_may_run_and_other_cells_are_missing():
    log = bp.simulate(GUARDED, P, 50_000, random_seed=0)
    assert log.mean().to_dict() == pytest.approx(P, abs=0.015)
    assert (log["b"].notna() == log["a"]).all()
    assert (log["c"].notna() == log["b"].fillna(False)).all()


def test_a_mixture_makes_experiments_depend_on_each_other():
    opposed = bp.Mixture(("b", "a"), np.array([3.0, 1.0]), np.array([[0.0, 1.0], [1.0, 0.0]]))
    log = bp.simulate(bp.Structure("a | b", costs={"a": 1, "b": 1}), opposed, 4000, random_seed=0)
    assert (log["a"] != log["b"]).all()
    assert log["a"].mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("p", "n", "seed", "message"),
    [
        ({"a": 1}, 1, 0, "no value for 'b'"),
        (P, -1, 0, "n is -1"),
        (P, 10**12, 0, "limited to"),
        (P, 1, "x", "random_seed is 'x'"),
    ],
)
def test_refusals(p, n, seed, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.simulate(GUARDED, p, n, random_seed=seed)


def findings(log, seed):
    return {"passes": int(log["a"].sum()), "own": np.random.default_rng(seed).random()}


def study(**options):
    return bp.simulation_study(GUARDED, P, 50, findings, **{"runs": 30, "random_seed": 1} | options)


@contextmanager
def dask_executor():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client.get_executor()


EXECUTORS = {
    "threads": lambda: ThreadPoolExecutor(3),
    "processes": lambda: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")),
    "dask": dask_executor,
}


@pytest.mark.parametrize("kind", EXECUTORS)
def test_a_study_does_not_depend_on_its_executor(kind):
    with EXECUTORS[kind]() as executor:
        pd.testing.assert_frame_equal(study(executor=executor), study())


def test_the_runs_of_a_study_are_independent_draws():
    results = study(runs=450)
    assert results["own"].is_unique
    assert results["passes"].mean() == pytest.approx(50 * 0.6, abs=0.6)
    assert results["passes"].var() == pytest.approx(50 * 0.6 * 0.4, rel=0.25)


def test_an_exception_in_the_analysis_says_how_to_make_its_log_again():
    logs = []

    def failing(log, seed):
        logs.append(log)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as caught:
        bp.simulation_study(GUARDED, P, 20, failing)
    seed = int(caught.value.__notes__[0].split("random_seed=")[1].split(",")[0])
    pd.testing.assert_frame_equal(bp.simulate(GUARDED, P, 20, random_seed=seed), logs[0])
