"""``bayespao demo``: both algorithms on the papers' own problems, where the truth is known."""

from statistics import fmean
from typing import Any

import numpy as np

import bayespao as bp
from bayespao.arguments import whole_number
from bayespao.cli.output import Output, checks_output, facts_text, table_text
from bayespao.cli.plans import plan_output
from bayespao.examples.trees import RandomTree
from bayespao.progress import progress_bar

RATES = {"e1": 0.7, "e2": 0.6, "e3": 0.6, "e4": 0.2, "e5": 0.5, "e6": 0.3}
EPSILON, PATIENTS = 0.1, 20_000
BRANCHING, TREES, BEAM_WIDTH = 20, 20, 10
SEARCHES = {
    "beam": f"no heuristic, a beam of {BEAM_WIDTH}",
    "conventional": "no shrinkage",
    "paper": "the report's BHS",
    "pooled": "pooled (the default)",
}


def run(*, random_seed: int = 0) -> Output:
    """Learn a strategy with PAO, search with BHS, and check the model behind each."""
    seed = whole_number("--seed", random_seed)
    pao, bhs = _learn(seed), _search(seed)
    return Output(f"{pao.text}\n\n\n{bhs.text}", {"pao": pao.data, "bhs": bhs.data})


def _learn(seed: int) -> Output:
    structure = bp.examples.hepatitis()
    patients = bp.simulate(structure, RATES, PATIENTS, random_seed=seed)
    plan = bp.pao(structure, patients, epsilon=EPSILON, random_seed=seed)
    cost = float(plan.strategy.expected_cost(RATES))
    best = float(bp.optimize(structure, RATES).expected_cost(RATES))
    demanded = bp.sample_size(structure, epsilon=EPSILON, delta=plan.delta, method="paper")

    found, checks = plan_output(plan), checks_output(bp.diagnose(plan))
    beside = {
        "saving": f"{plan.saving:.3g} an item on written order, as estimated",
        "true cost": f"{cost:.4g} at the simulated rates, where the best strategy costs {best:.4g}",
        "the paper": f"asks for {demanded:,} items (equation 1); this took {plan.n_items:,}",
    }
    parts = [
        _title("PAO: diagnosing hepatitis, on simulated patients (Greiner and Orponen)"),
        facts_text(structure.facts()),
        "The strategy learned:",
        found.text,
        facts_text(beside),
        "Diagnostics:",
        checks.text,
    ]
    truth = {"true_cost": cost, "optimal_cost": best, "paper_sample_size": demanded}
    return Output("\n\n".join(parts), found.data | truth | {"diagnostics": checks.data})


def _search(seed: int) -> Output:
    rng = np.random.default_rng(seed)
    runs: dict[str, list[tuple[int, float]]] = {method: [] for method in SEARCHES}
    with progress_bar("Searching", total=TREES) as advance:
        for done in range(TREES):
            tree = bp.examples.random_tree(BRANCHING, random_seed=int(rng.integers(2**32)))
            for method, results in runs.items():
                result = _searched(tree, method, seed)
                results.append((result.expanded, tree.gap(result.cost)))
            advance(done + 1)
    means = {
        method: {"expanded": fmean(x for x, _ in results), "gap": fmean(x for _, x in results)}
        for method, results in runs.items()
    }
    rows = [(SEARCHES[key], f"{x['expanded']:,.0f}", f"{x['gap']:.3%}") for key, x in means.items()]
    checks = checks_output(bp.diagnose(result))
    parts = [
        _title("BHS: searching random trees with a noisy heuristic (Seppi)"),
        f"Means over {TREES} trees of branching {BRANCHING}:",
        table_text([("method", "nodes expanded", "above the optimum"), *rows]),
        "Diagnostics of the last pooled search:",
        checks.text,
    ]
    return Output("\n\n".join(parts), {"methods": means, "diagnostics": checks.data})


def _searched(tree: RandomTree, method: Any, seed: int) -> bp.SearchResult:
    start, successors, heuristic, is_goal = tree.problem
    if method == "beam":
        return bp.bhs(start, successors, lambda state: 0, is_goal, beam_width=BEAM_WIDTH)
    return bp.bhs(
        start, successors, heuristic, is_goal, noise=tree.noise, method=method, random_seed=seed
    )


def _title(text: str) -> str:
    return f"{text}\n{'=' * len(text)}"
