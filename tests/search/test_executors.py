"""A search is the same however its heuristic is called."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from tests.search import problems

TERRAIN = problems.terrain(0, side=6)


def rollouts(cell):
    return np.random.default_rng(cell).normal(2 * (10 - sum(cell)), 2, 3)


def steps_left(cell):
    return 10 - sum(cell)


def broken(cell):
    return 1 / (sum(cell) - 2)


def explored(heuristic, **options):
    start, successors, _, is_goal = TERRAIN.problem
    return bp.bhs(start, successors, heuristic, is_goal, **options).to_frame()


@pytest.mark.parametrize("heuristic", [rollouts, steps_left])
@pytest.mark.parametrize("width", [None, 3])
def test_threads_and_batches_change_nothing(heuristic, width):
    alone = explored(heuristic, beam_width=width)
    with ThreadPoolExecutor(3) as executor:
        threaded = explored(heuristic, beam_width=width, executor=executor)
    batched = explored(lambda x: np.array([*map(heuristic, x)]), beam_width=width, batched=True)
    pd.testing.assert_frame_equal(threaded, alone)
    pd.testing.assert_frame_equal(batched, alone)


def test_each_state_is_estimated_once_and_no_goal_is():
    asked = []
    frame = explored(lambda x: asked.extend(x) or [0] * len(x), batched=True)
    assert asked == frame.state[frame.status != "goal"].tolist()


def test_a_batch_of_the_wrong_size_is_refused():
    with pytest.raises(bp.BayesPAOError, match="one answer for each state"):
        explored(lambda _: [1.0], batched=True)


def test_a_workers_exception_names_its_state():
    with ThreadPoolExecutor(2) as executor, pytest.raises(ZeroDivisionError) as caught:
        explored(broken, executor=executor)
    assert caught.match(r"Raised by the heuristic for the state \(\d, \d\)")


def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "protocol": "tcp",
        "processes": False,
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        spread = explored(rollouts, executor=client.get_executor())
    pd.testing.assert_frame_equal(spread, explored(rollouts))
