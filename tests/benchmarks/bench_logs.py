"""Large logs and the command line

`bp.fit` on a CSV of 10 independent experiments, beside `pandas.read_csv` alone on the same file.
Each runs in a process of its own, after a call on a small file has loaded its code. Times are
processor time, the better of two calls, and memory is the peak of the whole process. The targets
at 10 million rows are a ratio of at most 1, under 1 GB, and at most 12 times the time of 1 million.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from tests.cli.files import write_structure
from tests.shared_data import HEART, heart_log

NAMES = [f"e{i}" for i in range(10)]
RULE = "(e0 | e1) & (e2 | e3 | e4) | e5 & (e6 | e7) & (e8 | e9)"
CASES = [
    ("1/0", 1_000_000, ("0", "1"), None),
    ("1/0", 10_000_000, ("0", "1"), None),
    ("pass/fail", 10_000_000, ("fail", "pass"), None),
    ("1/0, with ascending identifiers", 10_000_000, ("0", "1"), "ascending"),
    ("1/0, with identifiers in no order", 10_000_000, ("0", "1"), "scattered"),
]
CHILD = """
import json, pathlib, sys
from tests.benchmarks.timing import best_time
{setup}
job(sys.argv[1])
seconds = best_time(lambda: job(sys.argv[2]), repeats=2)
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([seconds, int(peak) * 1024 / 1e6]))
"""
PANDAS = "from pandas import read_csv as job"
FIT = f"""
import bayespao as bp
structure = bp.Structure({RULE!r}, dict(zip({NAMES!r}, range(1, 11))))
job = lambda path: bp.fit(structure, path)
"""


def write_log(path, n, words, identifiers):
    rng, rates = np.random.default_rng(0), np.linspace(0.3, 0.8, len(NAMES))
    columns = {
        name: pa.array(words).take((rng.random(n) < rate).view(np.int8))
        for name, rate in zip(NAMES, rates, strict=True)
    }
    if identifiers:
        columns = {
            "item": rng.permutation(n) if identifiers == "scattered" else np.arange(n)
        } | columns
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def python(*arguments):
    """Return what a fresh Python prints, and the processor time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    printed = subprocess.check_output(command, env=os.environ | threads, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def large_logs(folder, scale):
    small, large = folder / "small.csv", folder / "large.csv"
    for label, n, words, identifiers in CASES:
        write_log(small, 1000, words, identifiers)
        write_log(large, int(n * scale), words, identifiers)
        (ours, our_peak), (theirs, their_peak) = (
            json.loads(python("-c", CHILD.format(setup=setup), small, large)[0])
            for setup in (FIT, PANDAS)
        )
        yield {
            "log": label,
            "rows": int(n * scale),
            "fit, s": ours,
            "read_csv, s": theirs,
            "ratio": ours / theirs,
            "fit, MB": round(our_peak),
            "read_csv, MB": round(their_peak),
        }


def commands(folder):
    structure, log = folder / "heart.toml", folder / "heart.csv"
    write_structure(HEART, structure)
    heart_log().to_csv(log, index=False)
    for label, command, other, target in [
        ("--help", ["--help"], "import pymc", 1 / 3),
        ("fit heart.toml heart.csv", ["fit", structure, log], "import pymc, arviz", 1.0),
    ]:
        ours, theirs = (
            min(python(*arguments)[1] for _ in range(4))
            for arguments in (["-m", "bayespao", *command], ["-c", other])
        )
        yield {
            "command": f"`bayespao {label}`",
            "s": ours,
            "beside": f"`{other}`",
            "its s": theirs,
            "ratio": ours / theirs,
            "target": target,
        }


def measure(scale):
    with tempfile.TemporaryDirectory() as name:
        table = pd.DataFrame(large_logs(Path(name), scale))
        yield table
        growth = table["fit, s"][1] / table["fit, s"][0]
        yield (
            f"Ten times the rows took {growth:.1f} times as long. Identifiers cost a first pass, "
            "and where they are in no order the rows go through temporary files to find repeats; "
            "`item=False` skips both."
        )
        yield "Whole commands, with warm caches, the best of four:"
        yield pd.DataFrame(commands(Path(name)))
