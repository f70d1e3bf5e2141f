"""``bayespao fit``: a strategy and its guarantee, from a structure file and a log."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import bayespao as bp
from bayespao.arguments import whole_number
from bayespao.cli.output import Output, checks_output, facts_text
from bayespao.cli.plans import plan_output
from bayespao.errors import BayesPAOError
from bayespao.logs.options import ReadOptions


def run(
    structure: str,
    log: str,
    *,
    report: str | None = None,
    save: str | None = None,
    diagnose: bool = False,
    max_nodes: int = 31,
    duration: str | None = None,
    decimal: str = ".",
    **options: Any,
) -> Output:
    """Fit a plan, and write the files that were asked for. `options` go to `bayespao.fit`."""
    whole_number("--max-nodes", max_nodes, low=1)
    _check_destinations({"--report": report, "--save": save}, sources=[structure, log])
    problem = bp.read_structure(structure)
    if duration is not None:
        reading = {x.name: options[x.name] for x in fields(ReadOptions) if x.name in options}
        costs = bp.estimate_costs(log, problem, duration=duration, decimal=decimal, **reading)
        problem = bp.Structure.from_record(problem.to_record() | {"costs": costs})
    plan = bp.fit(problem, log, progressbar=True, **options)

    text, data = plan_output(plan, max_nodes=max_nodes)
    if duration is not None:
        text += "\n\n" + facts_text({"mean durations": problem.facts()["costs"]})
    if diagnose:
        checks, data["diagnostics"] = checks_output(bp.diagnose(plan))
        text += f"\n\n{checks}"
    if save is not None:
        bp.save(plan, save)
    if report is not None:
        bp.write_report(plan, report)
    return Output(text, data)


def _check_destinations(destinations: dict[str, str | None], sources: list[str]) -> None:
    """Refuse, before any work, a file that cannot be written or would replace one in use."""
    used = {Path(source).resolve() for source in sources}
    for flag, name in destinations.items():
        if name is None:
            continue
        path = Path(name).resolve()
        if path in used:
            raise BayesPAOError(
                f"{flag} would overwrite {name}, which is in use; name another file."
            )
        if path.is_dir() or not path.parent.is_dir():
            raise BayesPAOError(f"{flag} is {name!r}; name a file in a folder that exists.")
        used.add(path)
