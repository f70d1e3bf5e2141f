"""Search with a biased heuristic

The report's trees at branching 20, with the heuristic biased by a share of the true cost to go.
The error model is fitted to ten other trees, knowing only what a search at z = 3 revealed of them.
Expansions are interpolated over z at the gap of the unbiased search at its default.
"""

import arviz as az
import pandas as pd

import bayespao as bp
from models.trees.run import expansions_at, grow, sweep
from models.trees.run import measure as averages

FRESH = 2_000_000


def measure(scale):
    count = max(int(600 * scale), 10)
    base = averages(grow(count, FRESH), "pooled")
    rows = [("none", "no", base.expanded, base.gap, 1.0, "")]
    for bias in (0.01, -0.02):
        solved = [bp.bhs(*x.problem, noise=x.noise, z=3) for x in grow(10, FRESH - 10, bias=bias)]
        model = bp.fit_error_model(solved, random_seed=0, progressbar=False, cores=1)
        rhat = max(float(x.max()) for x in az.rhat(model.idata).data_vars.values())
        sampling = f"{rhat:.3f}, {int(model.idata['sample_stats']['diverging'].sum())}"
        trees = grow(count, FRESH, bias=bias)
        raw = averages(trees[: count // 4], "pooled")
        curve = sweep(trees, "pooled", base.gap, [1.5, 2, 2.5, 3], error_model=model)
        fixed = averages(trees, "pooled", error_model=model)
        ratio = expansions_at(curve, base.gap) / base.expanded
        rows.append((f"{bias:+.0%}", "no", raw.expanded, raw.gap, "", ""))
        rows.append((f"{bias:+.0%}", "yes", fixed.expanded, fixed.gap, ratio, sampling))
    columns = ["Bias", "Error model", "Expansions", "Gap, %", "At equal gap, over unbiased"]
    yield pd.DataFrame(rows, columns=[*columns, "Largest r-hat, divergences"])
