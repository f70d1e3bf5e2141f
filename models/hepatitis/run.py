"""Greiner and Orponen's hepatitis diagnosis: derive its bound, then learn it in three ways."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayespao as bp

HEPATITIS = bp.examples.hepatitis()
# The paper gives no probabilities; these are made up.
TRUTH = {"e1": 0.8, "e2": 0.6, "e3": 0.3, "e4": 0.4, "e5": 0.7, "e6": 0.5}
METHODS = {
    "paper-oracle": "full labels (section 3.2)",
    "paper": "learning while doing (Figure 4)",
    "adaptive": "the default certificate",
}


def learn(method: str, epsilon: float, seed: int) -> bp.Plan:
    """Return what one method learns from as many simulated patients as it asks for."""
    enough = 2 * bp.sample_size(HEPATITIS, epsilon=epsilon, method="paper")
    size = 20_000 if method == "adaptive" else enough
    patients = bp.simulate(HEPATITIS, TRUTH, size, random_seed=seed)
    return bp.pao(HEPATITIS, patients, epsilon=epsilon, method=method, progressbar=False)


def compare(epsilons: list[float], repeats: int) -> pd.DataFrame:
    """Return a row for each run. Only the certificate's need varies much from run to run."""
    least = bp.optimize(HEPATITIS, TRUTH).expected_cost(TRUTH)
    rows = []
    for epsilon in epsilons:
        for method in METHODS:
            for seed in range(repeats if method == "adaptive" else 1):
                plan = learn(method, epsilon, seed)
                regret = plan.strategy.expected_cost(TRUTH) - least
                rows.append((epsilon, method, plan.n_items, plan.spent / plan.n_items, regret))
    return pd.DataFrame(rows, columns=["epsilon", "method", "items", "cost an item", "regret"])


def draw(runs: pd.DataFrame) -> Figure:
    """Plot the patients that each method used, over the two bounds."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    epsilons = np.sort(runs["epsilon"].unique())
    for method, label, style in [("paper", "equation 1", "-"), ("kl", "KL bound", "--")]:
        sizes = [bp.sample_size(HEPATITIS, epsilon=x, method=method) for x in epsilons]
        axes.loglog(epsilons, sizes, style, color="grey", label=label)
    for (method, label), marker in zip(METHODS.items(), "os^", strict=True):
        own = runs[runs["method"] == method]
        axes.loglog(own["epsilon"], own["items"], marker, fillstyle="none", label=label)
    axes.set(xlabel="regret allowed, ε", ylabel="patients", title="Hepatitis, at δ = 0.05")
    axes.set_xticks(epsilons, [f"{x:g}" for x in epsilons])
    axes.set_xticks([], minor=True)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def main() -> None:
    """Print the derivation, a plan, its PyMC model and the comparison, and save the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a quick run, at a large ε")
    parser.add_argument("--output", type=Path, default=Path(), help="where the picture goes")
    options = parser.parse_args()

    print(HEPATITIS, bp.derive("sample_size"), sep="\n\n")
    plan = learn("paper", epsilon=1, seed=0)
    print("\nFigure 4, on simulated patients:", plan, plan.counters, sep="\n")
    print("\nIts cost, in the chances of passing:", bp.cost_polynomial(plan.strategy), sep="\n")
    print("\nIts PyMC model:", plan.model.str_repr(), sep="\n")

    runs = compare([1, 0.5], 1) if options.small else compare([1, 0.5, 0.25, 0.1], 9)
    summary = runs.groupby(["epsilon", "method"], sort=False).agg(
        {"items": "median", "cost an item": "mean", "regret": "max"}
    )
    print("\nMedian items, mean cost while learning, and worst regret:")
    print(summary.astype({"items": int}).round(3))
    options.output.mkdir(parents=True, exist_ok=True)
    draw(runs).savefig(options.output / "hepatitis.png", dpi=130)


if __name__ == "__main__":
    main()
