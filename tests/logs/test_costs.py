import numpy as np
import pandas as pd
import pytest

import bayespao as bp

BOTH = bp.Structure("a & b", costs={"a": 1, "b": 1})


@pytest.mark.usefixtures("any_batching")
@pytest.mark.parametrize("half_life", [None, 3])
def test_costs_are_the_means_that_pandas_finds(tmp_path, half_life):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"experiment": rng.choice(["a", "b"], 60), "duration": rng.random(60)})
    log.to_csv(tmp_path / "log.csv")
    log.to_parquet(tmp_path / "log.parquet")
    expected = {
        name: times.ewm(halflife=half_life).mean().iloc[-1] if half_life else times.mean()
        for name, times in log.groupby("experiment")["duration"]
    }
    for source in (log, tmp_path / "log.csv", tmp_path / "log.parquet"):
        assert bp.estimate_costs(source, half_life=half_life) == pytest.approx(expected)


def test_a_trial_that_did_not_run_or_was_not_timed_is_no_cost_of_zero(written):
    rows = "a,pass,4\na,skipped,0\nb,fail,NA\nb,fail,2\na,pass,\nother,fail,soon\n"
    assert bp.estimate_costs(written("experiment,outcome,duration\n" + rows), BOTH) == {
        "a": 4,
        "b": 2,
    }


def test_a_wide_log_names_its_columns_by_mapping_or_by_pattern():
    log = pd.DataFrame({"a": [1, 0], "a s": [1, 2], "b": [1, None], "b s": [8, 0]})
    assert bp.estimate_costs(log, BOTH, duration="{} s") == {"a": 1.5, "b": 8}
    assert bp.estimate_costs(log, duration={"b": "b s"}) == {"b": 8}


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (pd.to_timedelta([60.5, 119.5], "s"), {}),
        (["0:01:00.5", "0 days 00:01:59.5"], {}),
        (["60,5", " 119,5"], {"decimal": ","}),
        (["6.05e1", 119.5], {}),
    ],
)
def test_ways_to_write_a_duration(cells, options):
    log = pd.DataFrame({"experiment": "a", "duration": cells})
    assert bp.estimate_costs(log, **options) == {"a": 90}


@pytest.mark.parametrize("value", [-1, np.inf, "12,5", "3 ms", "1:30", "#DIV/0!"])
def test_another_value_is_an_error_with_its_row(value):
    with pytest.raises(bp.BayesPAOError, match=r"row 1, column 'duration', .* no duration"):
        bp.estimate_costs(pd.DataFrame({"experiment": "a", "duration": [1, value]}))


def test_an_experiment_never_timed_is_an_error():
    with pytest.raises(bp.BayesPAOError, match="No trial of 'b' has a duration"):
        bp.estimate_costs(pd.DataFrame({"experiment": ["a", "b"], "duration": [1, None]}), BOTH)


@pytest.mark.usefixtures("any_batching")
def test_trials_are_counted_with_their_repeats_and_fade_by_experiment(written):
    rows = "1,a,pass\n1,a,fail\n1,b,pass\n2,a,skipped\n2,other,?!\n3,a,pass\n" * 2
    path = written("item,experiment,outcome\n" + rows)
    assert bp.count_trials(path, BOTH).to_numpy().tolist() == [[4, 6], [2, 2]]
    faded = [[1 + 1 / 4 + 1 / 8 + 1 / 32, 2 - 1 / 32], [1.5, 1.5]]
    assert bp.count_trials(path, BOTH, half_life=1).to_numpy().tolist() == faded
