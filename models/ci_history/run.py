"""Order each cycle of a test suite from earlier cycles alone, to reach a failure sooner."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayespao as bp

COLUMNS = {"item": "Cycle", "experiment": "Name", "outcome": "Verdict", "passed": 0}
FIRST_CYCLE = 21
HALF_LIFE = 2  # in runs of the same test
OURS = "bayespao"


def simulated_history(n_tests: int, n_cycles: int) -> pd.DataFrame:
    """Return a history in which each cycle runs a third of the tests, and some rates change."""
    rng = np.random.default_rng(0)
    durations, rates = rng.lognormal(10, 0.7, n_tests).round(), rng.beta(0.3, 5, n_tests)
    cycles = []
    for cycle in range(1, n_cycles + 1):
        rates = np.where(rng.random(n_tests) < 0.02, rng.beta(0.3, 5, n_tests), rates)
        due = rng.permutation(n_tests)[: n_tests // 3]
        failed = (rng.random(len(due)) < rates[due]).astype(int)
        runs = {"Cycle": cycle, "Name": due, "Duration": durations[due], "Verdict": failed}
        cycles.append(pd.DataFrame(runs))
    return pd.concat(cycles, ignore_index=True)


def expected_durations(past: pd.DataFrame, tests: list[str]) -> pd.Series:
    """Return each test's mean duration so far; one never seen gets the mean over tests."""
    costs = pd.Series(bp.estimate_costs(past, duration="Duration", **COLUMNS))
    return costs.reindex(tests, fill_value=costs.mean())


def suite_of(durations: pd.Series) -> bp.Structure:
    """Return the structure that holds if every test passes, so that one failure decides it."""
    return bp.Structure(" & ".join(f"`{name}`" for name in durations.index), durations.to_dict())


def learned_order(past: pd.DataFrame, durations: pd.Series, half_life: float | None) -> list[str]:
    """Return the optimal order for pass rates that are pooled across all tests seen so far."""
    counts = bp.count_trials(past, half_life=half_life, **COLUMNS)
    prior = bp.fit_beta_prior(counts["passes"], counts["trials"])
    due = counts.reindex(durations.index, fill_value=0)
    p = dict(zip(due.index, prior.rates(due["passes"], due["trials"]), strict=True))
    strategy = bp.optimize(suite_of(durations), p)
    return list(strategy.run(dict.fromkeys(p, True)).outcomes)


def time_to_failure(order: list[str], cycle: pd.DataFrame) -> float:
    """Return the time until a test fails, running each once with its first outcome in the cycle."""
    runs = cycle.drop_duplicates("Name").set_index("Name").loc[order]
    return float(runs["Duration"].iloc[: runs["Verdict"].argmax() + 1].sum())


def replay(history: pd.DataFrame, half_life: float | None = HALF_LIFE) -> pd.DataFrame:
    """Return each order's time to first failure, in each cycle that has a failure."""
    history, times = history.astype({"Name": str}), {}
    for number, cycle in history[history["Cycle"] >= FIRST_CYCLE].groupby("Cycle"):
        first_runs = cycle.drop_duplicates("Name")
        if not first_runs["Verdict"].any():
            continue
        past, tests = history[history["Cycle"] < number], first_runs["Name"].tolist()
        durations = expected_durations(past, tests)
        last_failed = past[past["Verdict"] == 1].groupby("Name")["Cycle"].max()
        staleness = -last_failed.reindex(tests, fill_value=0)
        orders = {
            OURS: learned_order(past, durations, half_life),
            "fastest first": durations.sort_values(kind="stable").index.tolist(),
            "latest failure first": staleness.sort_values(kind="stable").index.tolist(),
            "as logged": tests,
        }
        times[number] = {name: time_to_failure(order, cycle) for name, order in orders.items()}
    return pd.DataFrame.from_dict(times, "index").rename_axis("cycle")


def plot(times: pd.DataFrame, source: str) -> Figure:
    """Draw the time that each order has spent waiting for first failures."""
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, total in (times.cumsum() / times["as logged"].sum()).items():
        axes.step(total.index, total, where="post", label=name, lw=2.5 if name == OURS else 1.2)
    axes.set(xlabel="cycle", ylabel="running total, as a share of the logged order's")
    axes.set_title(f"Time to first failure: {source}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def main() -> None:
    """Replay a history, and show the model behind the pooled rates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="iofrol.csv; see README.md")
    parser.add_argument("--small", action="store_true", help="replay fewer cycles")
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    source = options.data.name if options.data else "simulated data"
    history = pd.read_csv(options.data, sep=";") if options.data else simulated_history(150, 200)
    history = history[history["Cycle"] <= 40] if options.small else history
    print(f"{len(history):,} runs of {history['Name'].nunique():,} tests, from {source}.\n")

    times = replay(history)
    means = times.mean()
    print(f"Time to first failure, over the {len(times)} cycles from {FIRST_CYCLE} on with one:")
    print(pd.DataFrame({"mean": means.round(), f"{OURS} over it": (means[OURS] / means).round(3)}))

    busiest = history["Name"].astype(str).value_counts().index[:30].tolist()
    suite = suite_of(expected_durations(history, busiest))
    first_runs = history.drop_duplicates(["Cycle", "Name"])
    model = bp.rates_model(suite, first_runs, pooling="experiments", **COLUMNS)
    print("\nPooling as a PyMC model, for the 30 tests that ran most, undiscounted:")
    print(model.str_repr())

    options.output.mkdir(parents=True, exist_ok=True)
    plot(times, source).savefig(options.output / "time_to_failure.png", dpi=110)


if __name__ == "__main__":
    main()
