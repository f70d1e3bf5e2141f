"""A cardiac work-up at Turney's prices, with pass rates pooled across four hospitals."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

import bayespao as bp

# The rule and the thresholds are an illustration, and no clinical advice.
WORK_UP = bp.Structure(
    "atleast(5, cp, chol, restecg, thalach, exang, oldpeak, slope, ca, thal)",
    costs={"cp": 1, "chol": 7.27, "restecg": 15.5, "thalach": 1, "exang": 1}
    | {"oldpeak": 1, "slope": 1, "ca": 100.9, "thal": 1},
    setups={
        "thallium": {"cost": 101.9, "experiments": ["thalach", "thal"]},
        "treadmill": {"cost": 86.3, "experiments": ["exang", "oldpeak", "slope"]},
    },
)
FILES = {
    "Cleveland": "processed.cleveland.data",
    "Budapest": "processed.hungarian.data",
    "Switzerland": "processed.switzerland.data",
    "Long Beach": "processed.va.data",
}
COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
SOURCE = "https://archive.ics.uci.edu/dataset/45/heart+disease"

type Logs = dict[str, pd.DataFrame]


def read_hospitals(folder: Path) -> Logs:
    """Return each hospital's findings, with NA where a test was not recorded."""
    logs = {}
    for hospital, file in FILES.items():
        raw = pd.read_csv(folder / file, names=COLUMNS.split(), na_values="?", dtype="Float64")
        findings = {
            "cp": raw.cp == 4,
            "chol": raw.chol.mask(raw.chol == 0) > 240,  # 0 stands for not measured
            "restecg": raw.restecg > 0,
            "thalach": raw.thalach < 150,
            "exang": raw.exang == 1,
            "oldpeak": raw.oldpeak >= 1,
            "slope": raw.slope > 1,
            "ca": raw.ca > 0,
            "thal": raw.thal > 3,
        }
        logs[hospital] = pd.DataFrame(findings)
    return logs


def simulate_hospitals(size: int) -> Logs:
    """Return made-up logs of well and ill patients. Only the first hospital often does `ca`."""
    rng, logs = np.random.default_rng(0), {}
    for name, ill in zip("ABCD", [0.45, 0.35, 0.85, 0.7], strict=True):
        rates = expit(np.array([[-1.3], [1.1]]) + rng.normal(0, 0.5, len(WORK_UP.experiments)))
        patients = bp.Mixture(WORK_UP.experiments, np.array([1 - ill, ill]), rates)
        log = bp.simulate(WORK_UP, patients, size, random_seed=rng).astype("boolean")
        log["ca"] = log["ca"].mask(rng.random(size) < 0.97 * (name != "A"))
        logs[f"Hospital {name}"] = log
    return logs


def draw(logs: Logs, plans: dict[str, bp.Plan]) -> Figure:
    """Draw each hospital's pooled rates beside its own, and what its strategy costs."""
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    rates, costs = figure.subplots(1, 2, width_ratios=[3, 2])
    names = list(WORK_UP.experiments)
    for i, (hospital, plan) in enumerate(plans.items()):
        posterior, colour = plan.idata["posterior"], f"C{i}"
        y = np.arange(len(names)) + (i - 1.5) * 0.19
        low, middle, high = posterior["p"].quantile([0.055, 0.5, 0.945], ("chain", "draw"))
        rates.hlines(y, low, high, colour)
        rates.plot(middle, y, "o", color=colour, markersize=4, label=hospital)
        seen = logs[hospital][names].astype(float).mean()
        rates.plot(seen, y, "x", color=colour, markersize=5)
        cost = posterior["expected_cost"].to_numpy().ravel()
        written = cost + posterior["saving"].to_numpy().ravel()
        for draws, shift, face in (cost, -0.17, colour), (written, 0.17, "0.8"):
            costs.barh(i + shift, draws.mean(), 0.32, color=face)
            costs.plot(np.quantile(draws, [0.055, 0.945]), [i + shift] * 2, color="0.2")
    rates.set_yticks(range(len(names)), names)
    rates.set(xlabel="chance of a positive finding", title="Pooled (●, 89% interval) and raw (×)")
    costs.set_yticks(range(len(plans)), list(plans))
    costs.set(xlabel="expected cost a patient", title="Own strategy, and written order in grey")
    rates.invert_yaxis()
    costs.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=len(plans), frameon=False)
    return figure


def main() -> None:
    """Sample the pooled model, print each hospital's decision, and save the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help=f"the folder unzipped from {SOURCE}")
    parser.add_argument("--small", action="store_true", help="a quick run, with few draws")
    parser.add_argument("--output", type=Path, default=Path(), help="where the picture goes")
    options = parser.parse_args()
    if options.data is None:
        print(f"No data given, so the patients are simulated. The real ones are at {SOURCE}\n")
        logs = simulate_hospitals(40 if options.small else 200)
    elif missing := [file for file in FILES.values() if not (options.data / file).is_file()]:
        parser.error(f"{options.data} has no {missing[0]}; give the folder from {SOURCE}")
    else:
        logs = read_hospitals(options.data)

    model = bp.rates_model(WORK_UP, logs, classes=2)
    print("The PyMC model:", model.str_repr(), sep="\n")
    size = {"draws": 100, "tune": 150, "chains": 2} if options.small else {}
    idata = bp.sample_posterior(model, random_seed=0, progressbar=False, **size)

    plans = {name: bp.decide(WORK_UP, idata, model=model, coords={"group": name}) for name in logs}
    for hospital, plan in plans.items():
        log = logs[hospital]
        print(f"\n{hospital}: {len(log)} patients, {len(log.dropna())} with every test")
        print(plan.decisions())
    first = next(iter(plans))
    paid = plans[first].strategy.replay(logs[first].dropna())["cost"].mean()
    print(f"\nOn {first}'s complete rows its strategy costs {paid:.1f}:")
    print(plans[first].strategy.text(plans[first].population.mixture, max_nodes=15))
    print(bp.diagnose(plans[first])[["value", "verdict"]].dropna().round(3))
    options.output.mkdir(parents=True, exist_ok=True)
    draw(logs, plans).savefig(options.output / "heart.png", dpi=110)


if __name__ == "__main__":
    main()
