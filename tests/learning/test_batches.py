import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pandas as pd
import pytest

import bayespao as bp
from tests.learning.streams import HEPATITIS, PAIR, RATES, draw, essence, lookups


@contextmanager
def dask_executor():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client.get_executor()


EXECUTORS = {
    "threads": partial(ThreadPoolExecutor, 4),
    "processes": partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn")),
    "dask": dask_executor,
}


@pytest.fixture(scope="module", params=EXECUTORS)
def executor(request):
    with EXECUTORS[request.param]() as pool:
        yield pool


@pytest.mark.parametrize("mode", [{}, {"independent": True}, {"certify": False}], ids=str)
def test_results_do_not_depend_on_the_executor(executor, mode):
    runs = []
    for pool in (None, executor):
        learner = bp.Learner(HEPATITIS, lookups(HEPATITIS), epsilon=1, random_seed=3, **mode)
        results = list(learner.map(draw(RATES, 70), executor=pool, batch_size=16))
        runs.append((results, essence(learner.plan)))
    assert runs[0] == runs[1]


def test_pao_does_not_depend_on_the_executor(executor):
    learn = partial(bp.pao, PAIR, draw({"a": 0.7, "b": 0.2}, 500), lookups(PAIR), batch_size=10)
    plan = learn(executor=executor)
    assert plan.certified
    assert essence(plan) == essence(learn())


def write_line(path):
    with path.open("a") as file:
        file.write("ran\n")
    return True


def test_equal_items_are_each_run_once(executor, tmp_path):
    learner = bp.Learner(PAIR, dict.fromkeys("ab", write_line))
    list(learner.map([tmp_path / "runs"] * 6, executor=executor))
    assert len((tmp_path / "runs").read_text().split()) == learner.spent == 12


def test_an_exception_comes_back_with_all_that_its_batch_paid_for(executor):
    items = [{"a": True, "b": True}] * 2 + [{"a": True}] + [{"a": True, "b": False}] * 5
    guarded = bp.Structure("a & b", {"a": 1, "b": 2}, requires={"b": "a"})
    for pool in (None, executor):
        learner, verdicts = bp.Learner(guarded, lookups(guarded)), []
        results = learner.map(items, executor=pool, batch_size=5)
        with pytest.raises(KeyError) as caught:
            verdicts.extend(x.verdict for x in results)
        assert "'b'" in caught.value.__notes__[0]
        assert (verdicts, learner.n_items, learner.spent) == ([True, True], 5, 15)
        assert learner.plan.counts.trials.tolist() == [5, 4]
        assert [x.verdict for x in results] == [False] * 5


def test_a_check_that_runs_dry_does_not_pass_for_the_end_of_the_items():
    with pytest.raises(RuntimeError, match="StopIteration"):
        bp.pao(PAIR, [iter([])], dict.fromkeys("ab", next))


def test_a_learner_is_not_silently_copied_to_another_process():
    with pytest.raises(bp.BayesPAOError, match="executor=pool"):
        pickle.dumps(bp.Learner(PAIR))


def test_jobs_that_outlast_ctrl_c_are_booked_when_they_finish():
    go = threading.Event()

    def interrupt():
        raise KeyboardInterrupt

    class Interrupted(ThreadPoolExecutor):
        def submit(self, job):
            future = super().submit(job)
            wait = future.result
            future.result = lambda: wait() if go.is_set() else interrupt()
            return future

    learner = bp.Learner(PAIR, dict.fromkeys("ab", lambda item: go.wait(10)))
    with Interrupted(2) as pool:
        with pytest.raises(KeyboardInterrupt):
            list(learner.map(range(4), executor=pool))
        assert learner.n_items == 0
        go.set()
    assert (learner.n_items, learner.spent) == (4, 8)


@pytest.mark.parametrize(
    "options", [{"executor": 4}, {"batch_size": 0}, {"items": pd.DataFrame({"a": [True]})}]
)
def test_bad_options_are_refused_before_any_item(options):
    with pytest.raises(bp.BayesPAOError, match=next(iter(options))):
        bp.Learner(PAIR).map(**{"items": []} | options)
