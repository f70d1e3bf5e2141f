"""Search on the report's trees

Trees of depth 4 from `bp.examples.random_tree`, with noise of variance 10 unless stated. The gap is
the per cent by which a solution exceeds the optimum; ± is one standard error. Each method's z, or
the beam's width, is swept, and its expansions are interpolated at the gap named. The beam ranks by
path cost and never calls the heuristic. The effective branching factor of N expansions is the b
for which b + b² + b³ + b⁴ = N. No default was chosen on these seeds.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from models.trees.run import LABELS, SETTINGS, expansions_at, grow, sweep
from models.trees.run import measure as averages

FRESH = 5_000_000
NEAR = {"pooled": [1, 1.5, 2, 2.5, 3], "beam": [4, 6, 8, 10, 12, 16, 24]}


def effective(expanded):
    return brentq(lambda b: b + b**2 + b**3 + b**4 - expanded, 0.5, 100)


def reach(trees, method, gap, settings=(), **options):
    return expansions_at(sweep(trees, method, gap, settings, **options), gap)


def defaults(scale):
    plain, equal = [], []
    for branching, kind, count in [(20, "normal", 1000), (50, "normal", 600), (20, "uniform", 400)]:
        trees = grow(max(int(count * scale), 10), FRESH, branching=branching, distribution=kind)
        label = f"{kind.capitalize()}, branching {branching}"
        rows = {
            method: averages(trees[: 200 if method == "paper" else None], method)
            for method in ("conventional", "paper", "pooled")
        }
        base = rows["conventional"]
        for method, row in rows.items():
            lower = 1 - effective(row.expanded) / effective(base.expanded)
            gap = f"{row.gap:.3f} ± {row['gap se']:.3f}"
            plain.append(
                (
                    label,
                    LABELS[method],
                    row.expanded,
                    gap,
                    base.expanded / row.expanded,
                    f"{lower:.0%}",
                )
            )
        near = NEAR if kind == "normal" else SETTINGS | {"pooled": [*np.arange(-1, 3, 0.25)]}
        pooled, beam = (reach(trees, method, base.gap, near[method]) for method in NEAR)
        hasty = reach(trees[:200], "conventional", rows["paper"].gap)
        equal.append((label, pooled, base.expanded / pooled, beam, base.expanded / beam, hasty))
    yield "At default settings (z = 1 for the report's two searches):"
    yield pd.DataFrame(
        plain,
        columns=[
            "Trees",
            "Method",
            "Expansions",
            "Gap, %",
            "Times fewer",
            "Effective branching lower by",
        ],
    )
    yield "Expansions at conventional search's gap, and its own at the gap of the report's BHS:"
    yield pd.DataFrame(
        equal,
        columns=[
            "Trees",
            "Pooled",
            "Times fewer",
            "Beam",
            "Times fewer",
            "Conventional, at the BHS gap",
        ],
    )


def noise_levels(scale, gap=0.04):
    rows = []
    for kind in ("normal", "uniform"):
        beam = None
        for variance in (0.25, 1, 10, 100):
            trees = grow(
                max(int(400 * scale), 10), FRESH, distribution=kind, noise_variance=variance
            )
            beam = beam or reach(trees, "beam", gap)
            pooled = reach(trees, "pooled", gap, [-1, 0, 0.5, 1, 1.5, 2, 3])
            conventional = reach(trees, "conventional", gap, most=beam)
            shown = "more than the beam" if np.isnan(conventional) else conventional
            rows.append(
                (
                    kind.capitalize(),
                    f"{variance:g}",
                    pooled,
                    shown,
                    beam,
                    pooled / np.fmin(conventional, beam),
                )
            )
    yield f"Expansions at a gap of {gap}% and branching 20, as the noise varies:"
    yield pd.DataFrame(
        rows,
        columns=["Errors", "Variance", "Pooled", "Conventional", "Beam", "Pooled over the better"],
    )


def measure(scale):
    yield from defaults(scale)
    yield from noise_levels(scale)
