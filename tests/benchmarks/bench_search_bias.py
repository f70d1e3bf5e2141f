"""Search with a biased heuristic

The report's trees at branching 20, with the heuristic biased by a share of the true cost to go.
An error model is fitted to ten other trees, knowing only what a search at z = 10 revealed of them.
That is done for five sets of ten, and the table has the mean and the worst. Expansions are
interpolated over z at the gap of the unbiased search at its default.
"""

import arviz as az
import pandas as pd

import bayespao as bp
from models.trees.run import expansions_at, grow, sweep
from models.trees.run import measure as averages

FRESH = 2_000_000


def corrected(trees, bias, training_set, base):
    training = grow(10, FRESH - 10 * (training_set + 1), bias=bias)
    solved = [bp.bhs(*x.problem, noise=x.noise, z=10) for x in training]
    model = bp.fit_error_model(solved, random_seed=0, progressbar=False, cores=1)
    curve = sweep(trees, "pooled", base.gap, [1, 1.5, 2, 2.5, 3], error_model=model)
    return {
        **averages(trees, "pooled", error_model=model),
        "ratio": expansions_at(curve, base.gap) / base.expanded,
        "rhat": max(float(x.max()) for x in az.rhat(model.idata).data_vars.values()),
        "divergences": int(model.idata["sample_stats"]["diverging"].sum()),
    }


def measure(scale):
    count = max(int(600 * scale), 10)
    base = averages(grow(count, FRESH), "pooled")
    rows = [("none", "no", base.expanded, base.gap, "", "")]
    for bias in (0.01, -0.02):
        trees = grow(count, FRESH, bias=bias)
        raw = averages(trees[: count // 4], "pooled")
        fits = pd.DataFrame(corrected(trees, bias, x, base) for x in range(max(int(5 * scale), 1)))
        ratios = f"{fits.ratio.mean(skipna=False):.2f}, {fits.ratio.max():.2f}"
        sampling = f"{fits.rhat.max():.3f}, {fits.divergences.sum()}"
        rows.append((f"{bias:+.0%}", "no", raw.expanded, round(raw.gap, 4), "", ""))
        rows.append(
            (f"{bias:+.0%}", "yes", fits.expanded.mean(), fits.gap.mean(), ratios, sampling)
        )
    columns = ["Bias", "Error model", "Expansions", "Gap, %", "At equal gap, over unbiased"]
    yield pd.DataFrame(rows, columns=[*columns, "Largest r-hat, divergences"])
