"""Each check of a search fires on data made to break it, and seldom otherwise."""

import numpy as np
import pytest

import bayespao as bp
from bayespao.report import checks_search as checks
from models.trees.run import grow
from tests.search import problems

TREES = grow(20)
CHECKS = {
    name: getattr(checks, f"check_{name}")
    for name in ("shrinkage", "collapse", "calibration", "normality", "bias")
}


def fired(name, results):
    return np.mean([CHECKS[name](result).verdict in ("warn", "fail") for result in results])


def searches(error, **options):
    rng = np.random.default_rng(0)
    return [
        bp.bhs(
            tree.start,
            tree.successors,
            lambda x, tree=tree: tree.cost_to_go(x) + error(rng),
            tree.is_goal,
            **{"noise": 3, "max_expansions": 300} | options,
        )
        for tree in TREES
    ]


@pytest.fixture(scope="module")
def sound():
    graphs = [make(seed) for make in (problems.roads, problems.terrain) for seed in range(5)]
    return [*searches(lambda rng: rng.normal(0, 3), z=3), *(x.search() for x in graphs)]


@pytest.mark.parametrize("name", CHECKS)
def test_quiet_on_sound_searches(name, sound):
    assert fired(name, sound) <= 0.07


@pytest.mark.parametrize(
    ("name", "error", "options"),
    [
        ("bias", lambda rng: rng.normal(-2, 3), {}),
        ("bias", lambda rng: rng.normal(8, 3), {}),
        ("calibration", lambda rng: rng.normal(-3, 3), {}),
        ("calibration", lambda rng: rng.normal(0, 3), {"noise": 0.5, "z": 8}),
        ("collapse", lambda rng: rng.normal(0, 1), {}),
        ("collapse", lambda rng: rng.normal(0, 3), {"method": "paper"}),
        ("normality", lambda rng: rng.standard_t(2.5), {"noise": 2, "z": 3}),
        ("normality", lambda rng: rng.exponential(3) - 3, {}),
        ("shrinkage", lambda rng: 0, {"beam_width": 100, "z": 30}),
    ],
)
def test_fires_on_broken_searches(name, error, options):
    assert fired(name, searches(error, **options)) >= 0.75


def test_bias_shows_along_the_solution_in_a_graph():
    assert fired("bias", [problems.roads(seed, gain=0.7).search() for seed in range(4)]) == 1


def test_a_star_is_checked_for_overestimates():
    for gain, verdict in [(0.9, "pass"), (1.2, "warn")]:
        table = bp.diagnose(problems.terrain(0, noise=0, side=8, gain=gain).search())
        assert (table.verdict["bias"], table.verdict["calibration"]) == (verdict, "unknown")


@pytest.mark.parametrize("method", ["pooled", "paper", "conventional"])
@pytest.mark.parametrize("most", [0, 1])
def test_what_the_data_cannot_answer_is_unknown(method, most):
    table = bp.diagnose(bp.bhs(*TREES[0].problem, noise=3, method=method, max_expansions=most))
    assert set(table.verdict[["shrinkage", "calibration", "normality", "bias"]]) == {"unknown"}
