"""Seppi's simulated trees: redraw the report's Figures 2 and 3, with the quality of solutions."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayespao as bp

type Trees = Sequence[bp.examples.RandomTree]

LABELS = {
    "conventional": "conventional",
    "paper": "the report's BHS",
    "pooled": "pooled",
    "beam": "beam that ignores the heuristic",
}
SETTINGS = {
    "conventional": [-1, -0.5, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5],
    "paper": [0, 1, 2, 4],
    "pooled": [-1, 0, 0.5, 1, 1.5, 2, 2.5, 3],
    "beam": [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24],
}
"""Each method's dial, from hasty to thorough: z, or the beam's width."""


def search(
    tree: bp.examples.RandomTree, method: str, setting: float | None = None, **options: object
) -> bp.SearchResult:
    """Search a tree. A method that ignores all but a family's cheapest leaf is shown just that."""

    def successors(state: tuple[int, int]) -> list:
        if state[0] < tree.depth - 1 or method == "pooled":
            return tree.successors(state)
        return [((tree.depth, state[1]), tree.cost_to_go(state))]

    if method == "beam":
        return bp.bhs(tree.start, successors, lambda _: 0, tree.is_goal, beam_width=setting)
    options |= {"noise": None if "error_model" in options else tree.noise}
    return bp.bhs(
        tree.start, successors, tree.heuristic, tree.is_goal, method=method, z=setting, **options
    )


def measure(
    trees: Trees, method: str, setting: float | None = None, **options: object
) -> pd.Series:
    """Return the mean expansions and the mean gap to the optimum in per cent, with their errors."""
    results = ((tree, search(tree, method, setting, **options)) for tree in trees)
    runs = pd.DataFrame(
        {"expanded": x.expanded, "gap": 100 * tree.gap(x.cost)} for tree, x in results
    )
    return pd.concat([runs.mean(), runs.sem().add_suffix(" se")])


def sweep(
    trees: Trees,
    method: str,
    gap: float,
    settings: Iterable[float] = (),
    *,
    most: float = np.inf,
    **options: object,
) -> pd.DataFrame:
    """Turn the method's dial up until its gap is this small, or its expansions pass `most`."""
    rows = {}
    for setting in settings or SETTINGS[method]:
        rows[setting] = row = measure(trees, method, setting, **options)
        if row.gap <= gap or row.expanded > most:
            break
    return pd.DataFrame(rows).T


def expansions_at(curve: pd.DataFrame, gap: float) -> float:
    """Interpolate the expansions at which a sweep reaches the gap; NaN if it does not."""
    logs = np.log(curve.expanded[::-1])
    return float(np.exp(np.interp(gap, curve.gap[::-1], logs, left=np.nan)))


def by_branching(distribution: str, branchings: list[int], count: int) -> pd.DataFrame:
    """Run each method at its default, and the narrowest beam as good as conventional search."""
    rows = {}
    for branching in branchings:
        trees = grow(count, branching=branching, distribution=distribution)
        for method in ("conventional", "paper", "pooled"):
            rows[method, branching] = measure(trees, method)
        rows["beam", branching] = sweep(trees, "beam", rows["conventional", branching].gap).iloc[-1]
    return pd.DataFrame(rows).T.sort_index()


def grow(count: int, first_seed: int = 0, **options: object) -> Trees:
    """Return trees drawn with consecutive seeds."""
    return [bp.examples.random_tree(random_seed=first_seed + i, **options) for i in range(count)]


def draw(tables: dict[str, pd.DataFrame], curves: dict[str, pd.DataFrame]) -> Figure:
    """Plot expansions and gaps against branching, and then against each other."""
    figure = Figure(figsize=(11.5, 6), layout="constrained")
    axes = figure.subplot_mosaic("ace;bde")
    for (title, table), (upper, lower) in zip(tables.items(), ("ab", "cd"), strict=True):
        for method in LABELS:
            axes[upper].semilogy(table.expanded[method], "o-", ms=4)
            axes[lower].plot(table.gap[method], "o-", ms=4)
        axes[upper].set(title=title, ylabel="nodes expanded")
        axes[lower].set(xlabel="branching factor", ylabel="gap to the optimum, %", ylim=(0, None))
    for method, label in LABELS.items():
        axes["e"].loglog(curves[method].gap, curves[method].expanded, "o-", ms=4, label=label)
    axes["e"].set(
        title="Branching 20, as z or the width varies",
        xlabel="gap to the optimum, %",
        ylabel="nodes expanded",
    )
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def main() -> None:
    """Print one search with its model and checks, then compare the methods and save the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a quick run, on a few small trees")
    parser.add_argument("--output", type=Path, default=Path(), help="where the picture goes")
    options = parser.parse_args()
    count, branchings = (4, [5, 10]) if options.small else (100, [2, 5, 10, 20, 35, 50])

    tree = bp.examples.random_tree(random_seed=1)
    result = bp.bhs(*tree.problem, noise=tree.noise, random_seed=0)
    print(tree, result, sep="\n\n")
    print("\nIts PyMC model:", result.model.str_repr(), sep="\n")
    print("\nIts checks:", bp.diagnose(result)[["value", "verdict"]], sep="\n")

    titles = {"Figure 2: Normal": "normal", "Figure 3: Uniform": "uniform"}
    tables = {title: by_branching(kind, branchings, count) for title, kind in titles.items()}
    for title, table in tables.items():
        print(
            f"\n{title}, gap in %",
            table[["expanded", "gap"]].unstack(0).round(3).to_string(),
            sep="\n",
        )
    trees = grow(count)
    curves = {method: sweep(trees, method, 0.015) for method in LABELS}
    options.output.mkdir(parents=True, exist_ok=True)
    draw(tables, curves).savefig(options.output / "trees.png", dpi=110)


if __name__ == "__main__":
    main()
