"""Public data sets that are not ours to ship, read in place where a copy is at hand."""

import os
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(os.environ.get("BAYESPAO_REFERENCE", Path(__file__).parents[2] / "shared"))

HEART = {
    "rule": "atleast(5, cp, chol, restecg, thalach, exang, oldpeak, slope, ca, thal)",
    # Prices by Peter Turney (1995).
    "costs": dict(
        zip(
            ["cp", "chol", "restecg", "thalach", "exang", "oldpeak", "slope", "ca", "thal"],
            [1, 7.27, 15.5, 1, 1, 1, 1, 100.9, 1],
            strict=True,
        )
    ),
    "setups": {
        "thallium": {"cost": 101.9, "experiments": ["thalach", "thal"]},
        "treadmill": {"cost": 86.3, "experiments": ["exang", "oldpeak", "slope"]},
    },
}


def reference(relative):
    """Return the path of a reference file, or skip the test (or benchmark) that needs it."""
    path = ROOT / relative
    if not path.exists():
        pytest.skip(f"{relative} is not under {ROOT}; set BAYESPAO_REFERENCE")
    return path


def heart_log():
    """Return nine findings for the 297 complete rows of the UCI Cleveland heart data."""
    columns = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
    path = reference("data/heart/processed.cleveland.data")
    raw = pd.read_csv(path, names=columns.split(), na_values="?").dropna()
    findings = {
        "cp": raw.cp == 4,
        "chol": raw.chol > 240,
        "restecg": raw.restecg > 0,
        "thalach": raw.thalach < 150,
        "exang": raw.exang == 1,
        "oldpeak": raw.oldpeak >= 1,
        "slope": raw.slope > 1,
        "ca": raw.ca > 0,
        "thal": raw.thal > 3,
    }
    return pd.DataFrame(findings).reset_index(drop=True)
