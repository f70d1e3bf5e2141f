"""What a command prints: text for people, and the same facts as plain data for programs."""

import math
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

MAX_WIDTH = 100


class Output(NamedTuple):
    """The two forms of a command's result."""

    text: str
    data: dict[str, Any]


def facts_text(facts: Mapping[str, str]) -> str:
    """Return labelled facts in two columns. A fact of one line is wrapped, and others are kept."""
    margin = max(map(len, facts)) + 2
    room = max(min(shutil.get_terminal_size((MAX_WIDTH, 0)).columns, MAX_WIDTH) - margin, 40)
    rows = []
    for label, text in facts.items():
        lines = text.splitlines() if "\n" in text else textwrap.wrap(text, room)
        rows.append(label.ljust(margin) + ("\n" + " " * margin).join(lines))
    return "\n".join(rows)


def table_text(rows: Sequence[Sequence[str]]) -> str:
    """Return rows in columns: the first to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows
    )


def checks_output(checks: "pd.DataFrame") -> Output:
    """Return the table of `diagnose`, with a remedy only where a check did not pass."""
    data = {
        str(name): {
            "value": finite(row["value"]),
            **{key: str(row[key]) for key in ("verdict", "finding", "remedy")},
        }
        for name, row in checks.iterrows()
    }
    facts = {
        name: f"{x['verdict']}: {x['finding']} {x['remedy'] if x['verdict'] != 'pass' else ''}"
        for name, x in data.items()
    }
    return Output(facts_text(facts), data)


def finite(value: float) -> float | None:
    """Return a number that JSON can hold, or None."""
    return float(value) if math.isfinite(value) else None
