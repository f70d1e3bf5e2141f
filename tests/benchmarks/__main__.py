"""Run the benchmarks and write their figures into docs/benchmarks.md.

    python -m tests.benchmarks [NAME ...] [--scale 0.1]

A benchmark is a module `bench_NAME.py`. Its docstring is a title and the method; its
`measure(scale)` yields Markdown paragraphs and DataFrames. `scale` multiplies the number of
repeats, and only a run at full scale is written to the page.
"""

import argparse
import importlib
import re
import time
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "benchmarks.md"


def cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value).replace("|", r"\|")


def markdown(part):
    if not isinstance(part, pd.DataFrame):
        return part
    rows = [part.columns, ["---"] * part.shape[1], *part.astype(object).itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def write_section(name, text):
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    section = f"{start}\n\n{text}\n\n{end}"
    page, found = re.subn(f"{start}.*{end}", lambda _: section, PAGE.read_text("utf-8"), flags=re.S)
    PAGE.write_text(page if found else f"{page}\n{section}\n", "utf-8")


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--scale", type=float, default=1.0)
    options = parser.parse_args()
    for name in options.names or known:
        module = importlib.import_module(f"tests.benchmarks.bench_{name}")
        started, parts = time.perf_counter(), [f"## {module.__doc__.strip()}"]
        try:
            for part in module.measure(options.scale):
                parts.append(markdown(part))
                print(parts[-1], end="\n\n", flush=True)
        except pytest.skip.Exception as reason:
            print(f"{name}: skipped, as {reason}")
            continue
        print(f"{name}: {time.perf_counter() - started:.0f} s")
        if options.scale == 1:
            write_section(name, "\n\n".join(parts))


if __name__ == "__main__":
    main()
