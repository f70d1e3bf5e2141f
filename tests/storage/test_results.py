import subprocess
import sys
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayespao as bp
from bayespao.structure.rule import quote
from tests.decision_structures import Fatigue
from tests.storage import samples
from tests.storage.samples import P, items


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(result, **supplied):
        bp.save(result, tmp_path / "result.nc")
        return bp.load(tmp_path / "result.nc", **supplied)

    return reloaded


def test_a_plan_says_and_does_the_same_and_draws_the_same_posterior(reloaded):
    plan = samples.plan()
    loaded = reloaded(plan)
    assert "idata" not in vars(plan)
    assert repr(loaded) == repr(plan)
    assert loaded.history == plan.history
    assert all(loaded.strategy.run(x) == plan.strategy.run(x) for x in items(100))
    xr.testing.assert_identical(loaded.idata, plan.idata)


def test_draws_are_saved_with_what_was_added_and_xarray_reads_them(reloaded, tmp_path):
    plan = samples.plan()
    plan.idata["notes"] = xr.Dataset({"answer": 42})
    xr.testing.assert_identical(reloaded(plan).idata, plan.idata)
    opened = xr.load_datatree(tmp_path / "result.nc")
    xr.testing.assert_identical(opened["posterior"], plan.idata["posterior"])
    assert (tmp_path / "result.nc").stat().st_size < plan.idata.nbytes / 5
    assert opened["bayespao"].attrs["kind"] == "Plan"


def test_any_text_serves_as_a_name(reloaded):
    names = ["<b>$x$", "a/b", "né 血", "a\0b"]
    structure = bp.Structure(" & ".join(map(quote, names)), costs=dict.fromkeys(names, 1))
    draws = np.random.default_rng(0).random((2, 5, len(names)))
    plan = bp.decide(structure, xr.DataArray(draws, dims=("chain", "draw", "experiment")))
    loaded = reloaded(plan)
    assert loaded.structure == structure
    assert loaded.idata["posterior"]["experiment"].values.tolist() == names
    assert loaded.decisions() == plan.decisions()


def test_the_papers_plan_keeps_its_counters(reloaded):
    structure = bp.examples.hepatitis()
    plan = bp.pao(structure, items(2000), epsilon=9, method="paper", progressbar=False)
    pd.testing.assert_frame_equal(reloaded(plan).counters, plan.counters)


@pytest.mark.parametrize(
    ("n", "options"),
    [(0, {}), (50, {}), (1500, {}), (50, {"independent": True}), (200, {"certify": False})],
)
def test_a_learner_goes_on_as_if_it_had_never_stopped(reloaded, n, options):
    learner = samples.learner(n, **options)
    loaded = reloaded(learner)
    assert all(loaded(x) == learner(x) for x in items(400, random_seed=1))
    assert repr(loaded.plan) == repr(learner.plan)


def test_a_learner_needs_its_checks_again(reloaded):
    checks = {name: itemgetter(name) for name in P}
    learner, item = samples.learner(checks=checks), items(1)[0]
    with pytest.raises(bp.BayesPAOError, match="checks=checks"):
        reloaded(learner)(item)
    with pytest.raises(bp.BayesPAOError, match="'check'; give checks="):
        reloaded(learner, check=checks)
    assert reloaded(learner, checks=checks)(item) == learner(item)


def test_a_search_keeps_its_states_its_nodes_and_its_posterior(reloaded):
    result = samples.search()
    loaded = reloaded(result)
    assert (loaded.path, repr(loaded)) == (result.path, repr(result))
    pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame())
    xr.testing.assert_identical(loaded.idata, result.idata)


def test_a_state_that_json_cannot_hold_is_named_and_nothing_is_written(tmp_path):
    result = bp.bhs(3j, lambda _: [], lambda _: 0, lambda _: True)
    with pytest.raises(bp.BayesPAOError, match="3j"):
        bp.save(result, tmp_path / "search.nc")
    assert not any(tmp_path.iterdir())


def test_an_error_model_steers_a_search_the_same_way(reloaded):
    model = bp.load(samples.folder(1) / "error_model.nc")
    problem = bp.examples.random_tree(6, bias=2, random_seed=99).problem
    first, second = (bp.bhs(*problem, error_model=x).to_frame() for x in (model, reloaded(model)))
    pd.testing.assert_frame_equal(first, second)


def test_a_structure_that_is_code_is_given_again(reloaded):
    strategy = bp.optimize(Fatigue(), dict.fromkeys("abc", 0.5))
    with pytest.raises(bp.BayesPAOError, match="give it again as structure="):
        reloaded(strategy)
    item = {"a": False, "b": False, "c": True}
    assert reloaded(strategy, structure=Fatigue()).run(item) == strategy.run(item)


def test_what_cannot_be_saved_is_refused(tmp_path):
    with pytest.raises(bp.BayesPAOError, match=r"str; call bp.save\(result, path\)"):
        bp.save("plan.nc", samples.strategy())
    with pytest.raises(bp.BayesPAOError, match="path is None"):
        bp.save(samples.strategy(), None)
    with pytest.raises(bp.BayesPAOError, match="path is 3"):
        bp.load(3)


def test_version_1_files_load_and_run_without_pymc_or_pickle():
    script = """if True:
        import sys, bayespao as bp
        def no_pickle(event, arguments):
            assert event != "pickle.find_class"
        sys.addaudithook(no_pickle)
        item = dict(e1=True, e2=False, e3=True, e4=False, e5=False, e6=False)
        for strategy in bp.load("plan.nc").strategy, bp.load("strategy.nc"):
            print(*strategy.run(item).outcomes)
        print(bp.load("search.nc").path, type(bp.load("error_model.nc")).__name__)
        print({"pymc", "pytensor", "arviz", "matplotlib"} & sys.modules.keys())
    """
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=samples.folder(1), text=True, timeout=300)
    assert printed.splitlines() == [
        *["e1 e4 e3"] * 2,
        "[('a', 0), 'b', 'c', 'd'] ErrorModel",
        "set()",
    ]


def test_version_1_plans_and_learners_keep_their_evidence():
    plan, learner = (bp.load(samples.folder(1) / f"{x}.nc") for x in ("plan", "learner"))
    assert (plan.n_items, plan.epsilon, plan.certified) == (3000, 0.5, True)
    assert plan.expected_cost == pytest.approx(plan.strategy.expected_cost(P), rel=0.05)
    for item in items(1500, random_seed=1):
        learner(item)
    assert (learner.n_items, learner.certified) == (1550, True)
