"""A real test history

ABB's IOF/ROL history (Spieker, Gotlieb, Marijan and Mossige 2017), replayed by
`models/ci_history`. From cycle 21 on, each cycle's tests are ordered from earlier cycles alone,
durations included, and the time until the first failure is summed over the cycles that have one.
A ratio is bayespao's total over the other order's; the target is at most 0.5 against fastest first
and latest failure first. Its 90% interval comes from resampling cycles. The model's choices, such
as counting a test's repeats within a cycle toward its rate, were made on this same history.
"""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd

from tests.shared_data import reference

MODEL = Path(__file__).parents[2] / "models" / "ci_history" / "run.py"


def ratios(times, ours):
    draws = np.random.default_rng(0).integers(len(times), size=(2000, len(times)))
    for name in times.columns.drop(ours):
        mine, other = times[ours].to_numpy(), times[name].to_numpy()
        low, high = np.quantile(mine[draws].sum(axis=1) / other[draws].sum(axis=1), [0.05, 0.95])
        yield f"against {name}", f"{mine.sum() / other.sum():.3f} ({low:.2f} to {high:.2f})"


def measure(scale):
    model = runpy.run_path(str(MODEL))
    history = pd.read_csv(reference("data/ci/iofrol.csv"), sep=";")
    history = history[history["Cycle"] <= max(40, 320 * scale)]
    first_runs = history.drop_duplicates(["Cycle", "Name"])
    rows = []
    for label, runs, half_life in [
        ("every run, with a half-life of 2 runs (the model)", history, model["HALF_LIFE"]),
        ("every run, undiscounted", history, None),
        ("first runs only, with a half-life of 2 runs", first_runs, model["HALF_LIFE"]),
    ]:
        times = model["replay"](runs, half_life)
        rows.append({"rates from": label, **dict(ratios(times, model["OURS"]))})
    yield pd.DataFrame(rows)
    yield f"{len(times)} cycles have a failure."
