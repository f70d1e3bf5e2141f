"""What the cells and rows of a log mean, in a DataFrame and in a file alike."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bayespao as bp
from bayespao.logs.read import outcome_matrix
from bayespao.logs.reduce import count_groups, count_log

BOTH = bp.Structure("a & b", costs={"a": 1, "b": 1})
GUARDED = bp.Structure("a & b & c", costs=dict.fromkeys("abc", 1), requires={"b": "a", "c": "b"})


def read(log, structure=BOTH, **options):
    return outcome_matrix(structure, log, **options).tolist()


def trials(*rows):
    return pd.DataFrame(rows, columns=["item", "experiment", "outcome"])


@pytest.fixture(params=["frame", "csv", "tsv.gz", "parquet"])
def stored(request, tmp_path):
    def store(frame):
        path = tmp_path / f"log.{request.param}"
        if request.param == "parquet":
            frame.to_parquet(path)
        elif request.param != "frame":
            frame.to_csv(path, index=False, sep="," if request.param == "csv" else "\t")
        return frame if request.param == "frame" else path

    return store


@pytest.mark.parametrize(
    ("passed", "failed", "absent"),
    [
        (1, 0, np.nan),
        (True, False, None),
        ("1", "0", "NA"),
        ("1.000000000000000000e+00", "0E+00", "nan"),
        ("TRUE", "False", "?"),
        ("Yes", "NO", "Skipped"),
        (" pass", "FAIL ", ""),
        ("+", "-", "n/a"),
        ("+", "−", " "),
    ],
)
def test_spellings(stored, passed, failed, absent):
    log = pd.DataFrame({"b": [failed, absent, passed], "x": "?!", "a": [passed, failed, absent]})
    assert read(stored(log)) == [[1, 0], [0, -1], [-1, 1]]


@pytest.mark.parametrize("dtype", ["boolean", "Int8", "float32", "category", "bool[pyarrow]"])
def test_column_types(dtype):
    log = pd.DataFrame({"a": [True, False, None], "b": [True, True, True]}).astype(dtype)
    assert read(log) == [[1, 1], [0, 1], [-1, 1]]


@pytest.mark.parametrize(
    ("options", "cells", "expected"),
    [
        ({"passed": 0}, ["0", "1"], [1, 0]),
        ({"passed": "fail"}, ["FAIL", "pass"], [1, 0]),
        ({"failed": "+"}, ["-", "+"], [1, 0]),
        ({"passed": "ok"}, ["OK", "fail"], [1, 0]),
        ({"passed": ["ok", "flaky"], "failed": "red"}, ["flaky", "red"], [1, 0]),
        ({"not_run": "-"}, ["0", "-"], [0, -1]),
    ],
)
def test_the_user_says_what_a_value_means(stored, options, cells, expected):
    log = stored(pd.DataFrame({"a": cells, "b": cells}))
    assert read(log, **options) == [[x, x] for x in expected]


def test_naming_a_pass_does_not_make_every_other_value_a_failure():
    with pytest.raises(bp.BayesPAOError, match="'okk'"):
        read(pd.DataFrame({"a": ["ok"], "b": ["okk"]}), passed="ok")


@pytest.mark.parametrize("value", [2, -1, 0.5, np.inf, "maybe", "1e+01", "1,000", [1]])
def test_another_value_is_an_error_with_its_row_and_column(value):
    log = pd.DataFrame({"a": [1, 1], "b": [0, value]}, index=["x", "y"])
    with pytest.raises(bp.BayesPAOError, match=r"row 'y', column 'b', the value .* no outcome"):
        read(log)


def test_a_dash_among_other_failures_is_doubted():
    with pytest.warns(bp.BayesPAOWarning, match="not_run"):
        assert read(pd.DataFrame({"a": ["1", "0"], "b": ["0", "-"]})) == [[1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (pd.DataFrame({"a": [1], "bb": [1]}), {}, r"no column 'b' \(is it 'bb'\?\)"),
        (pd.DataFrame([[1, 1, 0]], columns=["a", "b", "b"]), {}, "2 columns 'b'"),
        (pd.DataFrame({"a": [1], "b": [1]}), {"pased": 0}, r"'pased' \(is it 'passed'\?\)"),
        (pd.DataFrame({"a": [1], "b": [1]}), {"passed": 1, "failed": True}, "keep it in one"),
        (pd.DataFrame({"a": [1], "b": [1]}), {"repeats": "mean"}, "choose from"),
        (trials((1, "a", 1), (None, "b", 1)), {}, "row 1, column 'item'.* names no item"),
        (trials((1, "a", 1), (1, " ", 1)), {}, "row 1, .* names no experiment"),
        (trials((1, "x", 1)), {}, "No row .* it names 'x'"),
        (trials((1, "a", 1)), {"outcome": "result"}, "no column 'result'"),
        (trials((1, "a", 1)), {"outcome": "item"}, "name one column"),
        ([[1, 1]], {}, "type list; wrap it"),
    ],
)
def test_refusals_name_the_cause(log, options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        read(log, **options)


def test_names_that_differ_only_in_case_stay_apart():
    cased = bp.Structure("a & A", costs={"a": 1, "A": 1})
    assert read(pd.DataFrame({"A": [0], "a": [1]}), cased) == [[1, 0]]
    assert read(trials((1, "A", 0), (1, "a", 1)), cased) == [[1, 0]]


def test_empty_logs(stored):
    assert read(stored(pd.DataFrame({"a": [], "b": []}))) == []
    assert read(stored(trials())) == []
    assert bp.read_log(pd.DataFrame(), BOTH).shape == (0, 2)


def test_without_a_structure_columns_of_outcomes_are_found(stored):
    log = pd.DataFrame(
        {"item": [4, 9], "os": ["mac", "bsd"], "a": [1, 0], "s": [2.5, 3], "b": "no"}
    )
    expected = {4: {"a": True, "b": False}, 9: {"a": False, "b": False}}
    assert bp.read_log(stored(log)).to_dict("index") == expected


def test_without_a_structure_a_slip_among_outcomes_is_still_an_error():
    with pytest.raises(bp.BayesPAOError, match="'pas'"):
        bp.read_log(pd.DataFrame({"a": ["pass", "pas"], "b": [1, 0]}))


def test_a_frame_keeps_its_index_and_is_not_changed():
    log = pd.DataFrame({"a": ["yes", "no"], "b": [1, None]}, index=["x", "y"])
    before = log.copy()
    assert bp.read_log(log).index.tolist() == ["x", "y"]
    pd.testing.assert_frame_equal(log, before)


def test_a_long_log_ignores_other_experiments_and_reports_an_absent_one():
    with pytest.warns(bp.BayesPAOWarning, match=r"trial of 'b' \(is it 'bb'\?\)"):
        assert read(trials((1, "a", 1), (1, "bb", "whatever"))) == [[1, -1]]


RULES = {"first": lambda x: x[0], "last": lambda x: x[-1], "any": max, "all": min}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("order", ["scattered", "ascending"])
@pytest.mark.parametrize("form", ["long", "wide"])
@pytest.mark.usefixtures("any_batching")
def test_repeats_follow_the_stated_rule(stored, form, order, rule):
    rng = np.random.default_rng(5)
    items = rng.integers(14, size=45)
    items = np.sort(items) if order == "ascending" else items
    rows = [(f"n{i}", str(rng.choice(["a", "b"])), int(rng.integers(2))) for i in items]
    seen = {}
    for item, name, outcome in rows:
        seen.setdefault(item, {"a": [], "b": []})[name].append(outcome)
    wide = pd.DataFrame([{"item": item, name: outcome} for item, name, outcome in rows])
    repeated = sum(max(len(x) - 1, 0) for item in seen.values() for x in item.values())

    with pytest.warns(bp.BayesPAOWarning, match=f" {repeated} trial.* repeat") as caught:
        log = bp.read_log(stored(wide if form == "wide" else trials(*rows)), BOTH, repeats=rule)

    assert [warning.filename for warning in caught] == [__file__]
    assert list(log.to_dict("index").items()) == [
        (item, {name: RULES[rule](x) if x else None for name, x in outcomes.items()})
        for item, outcomes in seen.items()
    ]


def test_repeats_can_be_an_error_and_a_skipped_trial_is_none():
    log = trials((7, "a", "skipped"), (7, "a", 1), (7, "b", 0), (7, "b", 0))
    assert read(log[:3], repeats="error") == [[1, 0]]
    with pytest.raises(bp.BayesPAOError, match=r"row 3, .* 7 has a second trial of 'b'"):
        read(log, repeats="error")


@pytest.mark.usefixtures("any_batching")
def test_wide_rows_with_no_identifier_are_items_of_their_own(stored):
    log = pd.DataFrame({"item": ["x", None, "y", None] * 4, "a": 1, "b": [0, 1, 0, 0] * 4})
    assert len(read(stored(log), item=False)) == 16
    with pytest.warns(bp.BayesPAOWarning, match="repeat"):
        assert read(stored(log)) == [[1, 0], [1, 1], [1, 0], [1, 0]] + [[1, 1], [1, 0]] * 3


def test_identifiers_that_look_the_same_are_one_item(stored):
    log = trials(("caf\xe9 one", "a", 1), (" cafe\u0301\xa0one", "b", 0))
    assert read(stored(log)) == [[1, 0]]


def test_large_identifiers_stay_apart(stored):
    log = trials((2**55, "a", 1), (2**55 + 1, "a", 0), (2**55, "b", 1))
    assert bp.read_log(stored(log)).index.tolist() == [2**55, 2**55 + 1]


def test_an_outcome_whose_precondition_is_not_shown_is_dropped_and_its_row_kept():
    log = pd.DataFrame({"a": [0, None, 1], "b": [1, 1, 1], "c": [1, None, 0]})
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert read(log, GUARDED) == [[0, -1, -1], [-1, -1, -1], [1, 1, 0]]
    barred, unknown = (str(warning.message) for warning in caught)
    assert "2 outcome(s)" in barred
    assert "failed in that row ('b': 1, 'c': 1)" in barred
    assert "not known to hold in that row ('b': 1)" in unknown


@pytest.mark.usefixtures("any_batching")
def test_counts_by_group_are_those_of_each_group_alone(stored):
    log = bp.simulate(BOTH, {"a": 0.5, "b": 0.7}, 40, random_seed=1)
    log["site"] = np.random.default_rng(2).choice(["north", "east", "south"], 40)
    groups = count_groups(BOTH, stored(log), "site")
    assert list(groups) == ["east", "north", "south"]
    for site, rows in log.groupby("site"):
        np.testing.assert_equal(groups[site].to_record(), count_log(BOTH, rows).to_record())


def test_a_blank_group_is_an_error():
    with pytest.raises(bp.BayesPAOError, match=r"row 1, column 'site'.* names no group"):
        count_groups(BOTH, pd.DataFrame({"a": 1, "b": 1, "site": ["x", None]}), "site")
