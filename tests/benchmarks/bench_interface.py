"""Every public function and command

Processor milliseconds for one call. Each call gets a new random problem: an and-or tree with a
precondition, 8 experiments and 2,000 dependent items unless the row says otherwise, or a search
tree of depth 3. So the figures vary from problem to problem, and show orders of magnitude.

*Cold* is a whole new process at the usual size, imports included, with numba's cache on disk. The
other columns are in a process that has made such a call before. The two samplers run 2 chains of
600 steps, and `simulation_study` 100 runs. *Refused* is a `TooLargeError`.
"""

import contextlib
import io
import itertools
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import cloudpickle
import matplotlib.pyplot as plt
import pandas as pd

import bayespao as bp
from bayespao.cli import main
from tests.benchmarks.interface_jobs import SIZES, Inputs, jobs
from tests.benchmarks.timing import best_time

UNPICKLE_AND_CALL = "import pickle, sys; pickle.load(sys.stdin.buffer)()"


def command(arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        assert main(arguments) == 0


def warm(job):
    job = partial(command, job) if isinstance(job, list) else job
    try:
        return 1000 * best_time(job, repeats=1)
    except bp.TooLargeError:
        return "refused"
    finally:
        plt.close("all")


def cold(job):
    is_command = isinstance(job, list)
    arguments = ["-m", "bayespao", *job] if is_command else ["-c", UNPICKLE_AND_CALL]
    given = b"" if is_command else cloudpickle.dumps(job)
    before = os.times()
    run = subprocess.run([sys.executable, *arguments], input=given, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    after = os.times()
    spent = (after.children_user + after.children_system) - (
        before.children_user + before.children_system
    )
    return 1000 * spent


def rows(chosen, folder):
    seeds = itertools.count()
    for name, unit, make in chosen:
        small, usual, large = SIZES[unit]

        def job(size, unit=unit, make=make):
            return make(Inputs(next(seeds), folder, unit, size))

        warm(job(small))
        times = [warm(job(size)) for size in SIZES[unit]] if unit else ["", warm(job(usual)), ""]
        sizes = f"{small:,} / {usual:,} / {large:,} {unit}" if unit else ""
        yield f"`{name}`", sizes, cold(job(usual)), *times


def measure(scale):
    chosen = list(jobs())[:: max(1, round(1 / scale))]
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        columns = ["call", "sizes", "cold", "small", "usual", "ten times"]
        yield pd.DataFrame(rows(chosen, Path(folder)), columns=columns)
