import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayespao as bp
from bayespao.cli import main
from bayespao.cli.parser import make_parser
from tests.cli.files import write_structure
from tests.shared_data import HEART, heart_log

CHECKS = bp.Structure("lint & (unit | smoke)", costs={"lint": 1, "unit": 9, "smoke": 4})
RATES = {"lint": 0.8, "unit": 0.7, "smoke": 0.6}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_structure(CHECKS.to_record(), "checks.toml")
    write_structure(bp.examples.hepatitis().to_record(), "hepatitis.toml")
    bp.simulate(CHECKS, RATES, 400, random_seed=1).to_csv("log.csv", index=False)


@pytest.fixture
def run(capsys):
    """Run a command that succeeds, and return what it printed."""

    def run(command):
        assert main(shlex.split(command)) == 0
        out, err = capsys.readouterr()
        if "--json" not in command:
            return out
        data = json.loads(out)
        assert err.splitlines() == [f"bayespao: warning: {note}" for note in data["warnings"]]
        return data

    return run


def followed(strategy, structure, row):
    """Follow the JSON form of a strategy as the manual says, and return the verdict and cost."""
    at, history = 0, ()
    while not isinstance(at, bool):
        node = strategy["nodes"][at]
        history += ((node["run"], bool(row[node["run"]])),)
        at = node["pass" if history[-1][1] else "fail"]
    return at, structure.cost(history)


def test_fit_prints_the_plan_that_the_library_finds(run):
    plan = bp.fit(CHECKS, "log.csv", epsilon=0.5, delta=0.1, random_seed=3)
    command = "fit checks.toml log.csv --epsilon 0.5 --delta 0.1 --seed 3"
    data, text = run(f"{command} --json"), run(command)
    for name in ("expected_cost", "regret_bound", "certified", "reason", "n_items", "delta"):
        assert data[name] == getattr(plan, name)
    assert data["cost_on_log"] == pytest.approx(plan.strategy.replay("log.csv")["cost"].mean())
    assert text.startswith(plan.strategy.text(plan.population.mixture))


def test_the_heart_log_gets_a_strategy_within_177_and_a_bound_that_holds_on_its_rows(run):
    log, structure = heart_log(), bp.Structure(**HEART)
    log.to_csv("heart.csv", index=False)
    write_structure(HEART, "heart.toml")
    data = run("fit heart.toml heart.csv --json")
    ends = [followed(data["strategy"], structure, row) for row in log.to_dict("records")]
    verdicts, costs = zip(*ends, strict=True)

    assert list(verdicts) == (log.sum(axis=1) >= 5).tolist()
    assert data["cost_on_log"] == pytest.approx(sum(costs) / len(log))
    assert data["cost_on_log"] <= 177
    assert data["written_order_cost_on_log"] == pytest.approx(244.009057)
    assert data["regret_bound"] >= data["cost_on_log"] - 174.217946
    assert data["certified"] == (data["regret_bound"] <= data["epsilon"])
    assert not data["independent"]


def test_a_terminal_sees_progress_on_standard_error_alone(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert main(["fit", "checks.toml", "log.csv", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["n_items"] == 400
    assert "Reading items" in err


def test_an_empty_log_certifies_nothing(run):
    Path("empty.csv").write_text("lint,unit,smoke\n")
    data = run("fit checks.toml empty.csv --json")
    assert (data["certified"], data["n_items"], data["cost_on_log"]) == (False, 0, None)


def test_fit_reads_a_long_log_with_durations_and_passes_on_its_warnings(run):
    rows = [(1, "lint", 0, 2), (1, "lint", 1, 4), (1, "unit", 0, 50), (1, "smoke", "-", 0)]
    rows += [(2, "lint", 0, 3), (2, "smoke", 1, 7)]
    pd.DataFrame(rows, columns=["build", "test", "red", "s"]).to_csv("runs.csv", sep=";")
    data = run(
        "fit checks.toml runs.csv --item build --experiment test --outcome red --passed 0 "
        "--not-run - --repeats last --duration s --half-life 5 --json"
    )
    assert data["costs"] == {"lint": 3, "unit": 50, "smoke": 7}
    assert data["n_items"] == 2
    assert "the last outcome counts" in data["warnings"][0]


def test_fit_saves_reports_and_diagnoses(run):
    data = run("fit checks.toml log.csv --save plan.nc --report plan.html --diagnose --json")
    assert bp.load("plan.nc").regret_bound == data["regret_bound"]
    assert "smoke" in Path("plan.html").read_text("utf-8")
    assert data["diagnostics"]["rates"]["verdict"] == "pass"


def test_bounds_gives_the_figures_of_the_paper(run):
    data = run("bounds hepatitis.toml --epsilon 1 --json")
    assert data["sample_size"] == {"paper": 39461, "kl": 2828}
    assert data["trial_counts"]["e3"] == 36673
    assert "29,042" in run("bounds hepatitis.toml --epsilon 1")
    inverse = run("bounds hepatitis.toml --items 2828 --steps --json")
    assert inverse["achievable_epsilon"]["kl"] == pytest.approx(1, abs=1e-3)
    assert "Hoeffding" in inverse["derivations"]["sample_size"]


def test_a_bound_that_does_not_apply_says_why(run):
    write_structure(CHECKS.to_record() | {"requires": {"lint": "unit | smoke"}}, "either.toml")
    data = run("bounds either.toml --json")
    assert list(data["sample_size"]) == ["paper"]
    assert list(data["not_applicable"]) == ["kl", "trial_counts"]


def test_the_demo_runs_both_algorithms(run):
    data = run("demo --json")
    pao, searches = data["pao"], data["bhs"]["methods"]
    assert pao["certified"]
    assert pao["saving"] > 0
    assert pao["true_cost"] - pao["optimal_cost"] <= pao["regret_bound"]
    assert searches["pooled"]["expanded"] < searches["conventional"]["expanded"] / 2
    assert "r-hat" in pao["diagnostics"].keys() & data["bhs"]["diagnostics"].keys()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fits", "invalid choice"),
        ("fit checks.toml", "required: LOG"),
        ("fit checks.toml log.csv --epsilon much", "'much'"),
        ("fit checks.toml log.csv --epsilon nan", "epsilon is nan"),
        ("fit checks.toml log.csv --delta 2", "delta is 2"),
        ("fit checks.toml log.csv --repeats mean", "choose from"),
        ("fit checks.toml log.csv --seed -1", "is -1"),
        ("fit checks.toml log.csv --save log.csv", "would overwrite"),
        ("fit checks.toml log.csv --report nowhere/plan.html", "folder that exists"),
        ("fit checks.toml 'no\nsuch.csv'", "No such file"),
        ("fit log.csv checks.toml", "not TOML"),
        ("fit hepatitis.toml log.csv --json", "no column 'e1'"),
        ("bounds checks.toml --epsilon 0", "--epsilon is 0"),
        ("bounds checks.toml --epsilon 1e-300", "larger epsilon"),
        ("bounds checks.toml --epsilon 1 --items 5", "not allowed with"),
        ("demo --seed -1", "--seed is -1"),
    ],
)
def test_bad_input_is_one_line_and_status_2(capsys, command, cause):
    assert main(shlex.split(command)) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("bayespao: error: ")
    assert cause in err


@pytest.mark.parametrize("command", ["", "demo", "fit", "bounds"])
def test_help_has_examples_that_parse(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    examples = capsys.readouterr().out.split("examples:\n")[1].splitlines()
    assert len(examples) >= 2
    for example in examples:
        assert make_parser().parse_args(example.split()[1:]).command == example.split()[1]


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", {"numpy"}), ("fit checks.toml log.csv", {"pymc", "arviz", "sympy", "matplotlib"})],
)
def test_quick_commands_import_little_and_work_in_an_ascii_pipe(command, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayespao", *command.split()],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    lines = done.stderr.splitlines()
    assert all(line.startswith("import time:") for line in lines)
    assert not unwanted & {line.split("|")[-1].strip().split(".")[0] for line in lines}
