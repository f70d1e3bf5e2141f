"""One small result of each kind, and the files that hold them in the current format.

    python -m tests.storage.samples

writes those files. Run it once for a new format version. The files of a released version are
never written again: they prove that it still loads.
"""

from pathlib import Path

import bayespao as bp
from bayespao.storage.container import VERSION

P = {"e1": 0.8, "e2": 0.6, "e3": 0.3, "e4": 0.4, "e5": 0.5, "e6": 0.3}
ROADS = {("a", 0): [("b", 1), ("c", 4)], "b": [("c", 1), ("d", 5)], "c": [("d", 2)]}


def folder(version):
    return Path(__file__).parent / f"version{version}"


def items(n, random_seed=0):
    """Return items with every cell filled, as dicts."""
    free = bp.Structure(" & ".join(P), costs=dict.fromkeys(P, 1))
    return bp.simulate(free, P, n, random_seed=random_seed).to_dict("records")


def strategy():
    return bp.optimize(bp.examples.hepatitis(), P)


def plan():
    structure = bp.examples.hepatitis()
    log = bp.simulate(structure, P, 3000, random_seed=0)
    return bp.fit(structure, log, epsilon=0.5, progressbar=False)


def learner(n=50, **options):
    learner = bp.Learner(bp.examples.hepatitis(), **{"epsilon": 1} | options)
    for item in items(n):
        learner(item)
    return learner


def search():
    return bp.bhs(("a", 0), ROADS.get, lambda _: 1, lambda x: x == "d", noise=1, random_seed=0)


def error_model():
    trees = [bp.examples.random_tree(4, bias=2, random_seed=seed) for seed in range(12)]
    searches = [bp.bhs(*tree.problem, noise=tree.noise, random_seed=0) for tree in trees]
    return bp.fit_error_model(searches, random_seed=0, progressbar=False)


if __name__ == "__main__":
    folder(VERSION).mkdir(exist_ok=True)
    for make in [strategy, plan, learner, search, error_model]:
        result = make()
        vars(result).pop("idata", None)  # Draws would make the files a hundred times larger.
        bp.save(result, folder(VERSION) / f"{make.__name__}.nc")
