"""The commands and their options. This imports none of the library, so that help is instant."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from bayespao.errors import BayesPAOError

_STRUCTURE_FILE = """\
A structure file is TOML:
  rule = "lint & (unit | smoke)"
  costs = { lint = 1, unit = 9, smoke = 4 }"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BayesPAOError(f"{message}; see {self.prog} --help.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print("bayespao", version("bayespao"))
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    """Return the parser. An option that is not given is left out, for the library's default."""
    parser = _Parser(
        prog="bayespao",
        description="Learn the cheapest way to run costly pass/fail checks.",
        **_style(["demo", "fit checks.toml log.csv", "bounds checks.toml --epsilon 0.5"]),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str, examples: list[str], more: str = "") -> Any:
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.\n\n{more}",
            **_style([f"{name} {example}".rstrip() for example in examples]),
        )
        sub.add_argument("--json", action="store_true", default=False, help="print one JSON object")
        return sub

    demo = command("demo", "run both algorithms on the built-in problems", ["", "--seed 7 --json"])
    _add_seed(demo)
    fit = command(
        "fit",
        "learn a strategy from a log, with a bound on its regret",
        [
            "checks.toml log.csv",
            "checks.toml log.csv --epsilon 0.5 --report plan.html --save plan.nc",
            "suite.toml runs.csv --item build --experiment test --outcome failed --passed 0",
        ],
        _STRUCTURE_FILE,
    )
    _add_fit(fit)
    bounds = command(
        "bounds",
        "count the items that a guarantee needs, before any data",
        ["checks.toml --epsilon 0.5", "checks.toml --items 1000 --steps"],
        f"These bounds hold for independent experiments.\n\n{_STRUCTURE_FILE}",
    )
    _add_bounds(bounds)
    return parser


def _style(examples: Sequence[str]) -> dict[str, Any]:
    return {
        "epilog": "examples:" + "".join(f"\n  bayespao {example}" for example in examples),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
        "allow_abbrev": False,
    }


def _add_seed(group: Any) -> None:
    flags = ("--seed", "--random-seed")
    group.add_argument(*flags, dest="random_seed", type=int, metavar="N", help="default: 0")


def _add_delta(group: Any) -> None:
    meaning = "the chance allowed that the guarantee is wrong (default: 0.05)"
    group.add_argument("--delta", type=float, metavar="D", help=meaning)


def _add_fit(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s STRUCTURE LOG [options]"
    add = parser.add_argument
    add("structure", metavar="STRUCTURE", help="a TOML file: the rule and the costs")
    add("log", metavar="LOG", help="a CSV, TSV or Parquet file: a row an item, or a row a trial")
    add("--report", metavar="FILE", help="write an HTML report")
    add("--save", metavar="FILE", help="save the plan, for bayespao.load")
    add("--diagnose", action="store_true", help="check the model against the log")
    add("--max-nodes", type=int, metavar="N", help="print this much of the strategy (default: 31)")

    goal = parser.add_argument_group("the guarantee")
    add = goal.add_mutually_exclusive_group().add_argument
    add("--epsilon", type=float, metavar="E", help="the regret allowed, in units of cost")
    add("--rel-epsilon", type=float, metavar="R", help="or as a share of the cost (default: 0.05)")
    _add_delta(goal)
    goal.add_argument("--independent", action="store_true", help="assume independent experiments")
    _add_seed(goal)

    add = parser.add_argument_group("reading the log").add_argument
    for flag, meaning in (("passed", "a pass"), ("failed", "a failure"), ("not-run", "not run")):
        add(f"--{flag}", action="append", metavar="VALUE", help=f"means {meaning}; may repeat")
    add("--item", metavar="COLUMN", help="identifies the item (default: item)")
    add("--no-item", dest="item", action="store_false", help="take each row as an item of its own")
    add("--experiment", metavar="COLUMN", help="names it, in a long log (default: experiment)")
    add("--outcome", metavar="COLUMN", help="holds it, in a long log (default: outcome)")
    add("--repeats", metavar="RULE", help="first (default), last, any, all or error")
    add("--half-life", type=float, metavar="N", help="halve an item's weight every N later items")
    add("--duration", metavar="COLUMN", help="take the costs from it; in a wide log, as in {}_time")
    add("--decimal", metavar="MARK", help="that of the durations (default: .)")
    add("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8 or UTF-16)")


def _add_bounds(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s STRUCTURE [options]"
    parser.add_argument("structure", metavar="STRUCTURE", help="a TOML file, as above")
    add = parser.add_mutually_exclusive_group().add_argument
    meaning = "the regret allowed, in units of cost (default: 5%% of the total cost)"
    add("--epsilon", type=float, metavar="E", help=meaning)
    add("--items", type=int, metavar="N", help="find the epsilon that this many items guarantee")
    _add_delta(parser)
    parser.add_argument("--steps", action="store_true", help="show how each bound is derived")
