import numpy as np
import pytest
import xarray as xr

import bayespao as bp
from bayespao.inference.classes import Classes
from bayespao.report.checks_fit import check_dependence, pair_table
from tests.decision_structures import Fatigue
from tests.inference.populations import (
    TWO_CLASSES,
    conjunction,
    fitted,
    frame,
    independent,
    independent_plan,
    mixed,
    parity,
    short_circuit,
)

RATES = [0.3, 0.5, 0.6, 0.8]
FIRED = ["warn", "fail"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def diagnosis(rows, **options):
    return bp.diagnose(bp.fit(conjunction(rows.shape[1]), frame(rows), **options))


def if_independent(rows, **options):
    return bp.diagnose(independent_plan(conjunction(rows.shape[1]), frame(rows), **options))


def fired(table):
    return set(table.index[table["verdict"].isin(FIRED)])


def of_draws(p, **groups):
    """Diagnose a plan decided from these draws of two rates; other groups hold one variable."""
    dims = ("chain", "draw", "experiment")
    tree = {"posterior": xr.Dataset({"p": (dims, p)})}
    for group, (name, values) in groups.items():
        tree[group] = xr.Dataset({name: (("chain", "draw", "item")[: values.ndim], values)})
    return bp.diagnose(bp.decide(conjunction(2), xr.DataTree.from_dict(tree)))


def test_every_check_passes_a_sound_log(rng):
    table = diagnosis(independent(rng, 500, RATES))
    assert list(table.columns) == ["value", "verdict", "finding", "remedy"]
    assert len(table) == 11
    assert (table["verdict"] == "pass").all()
    assert (table["remedy"] == "").all()


def test_sound_logs_set_off_no_check(rng):
    logs = [independent(rng, 400, [0.02, *RATES]) for _ in range(3)]
    logs += [mixed(rng, 400, *TWO_CLASSES) for _ in range(3)]
    logs += [short_circuit(rng, rows) for rows in logs[:4]]
    for rows in logs:
        # With a handful of passes, the prior's half a pass really does move the cost.
        scant = (rows == 1).sum(axis=0).min() < 5
        assert fired(diagnosis(rows)) <= ({"prior sensitivity"} if scant else set())


@pytest.mark.parametrize("options", [{"priors": {"e0": (900, 100)}}, {"known": {"e0": 0.9}}])
def test_a_wrong_belief_about_a_rate_is_named(rng, options):
    row = if_independent(independent(rng, 200, RATES), **options).loc["rates"]
    assert row["verdict"] == "fail"
    assert "'e0'" in row["finding"]
    assert "'e0'" in row["remedy"]


def test_ignored_dependence_fires_and_modelled_dependence_does_not(rng):
    rows = mixed(rng, 400, *TWO_CLASSES)
    assert fired(diagnosis(rows)) == set()
    expected = {"dependence", "independence", "model comparison"}
    assert fired(if_independent(rows)) == expected


def test_rare_passes_in_a_short_circuit_log_are_no_dependence(rng):
    logs = [short_circuit(rng, independent(rng, 400, [0.06, 0.1, 0.6])) for _ in range(100)]
    fits = [fitted(rows, independent=True) for rows in logs]
    checks = [check_dependence(x, Classes(np.ones((1, 1)), x.mixture.rates[None])) for x in fits]
    assert sum(check.verdict in FIRED for check in checks) <= 2


def test_parity_gets_past_the_pairs_but_not_the_e_value(rng):
    table = if_independent(parity(rng, 300, 3, 4))
    assert fired(table) == {"independence", "model comparison"}


def test_the_worst_of_many_pairs_is_judged_as_the_worst_of_many(rng):
    rows = independent(rng, 200, rng.uniform(0.2, 0.8, 150))
    assert if_independent(rows)["verdict"]["dependence"] == "pass"
    rows[:, 140] = rows[:, 130]
    row = if_independent(rows).loc["dependence"]
    assert row["verdict"] == "fail"
    assert "'e130' and 'e140'" in row["finding"]


def test_drift_is_named_with_its_direction(rng):
    rows = np.vstack([independent(rng, 300, RATES), independent(rng, 300, [0.3, 0.5, 0.25, 0.8])])
    table = diagnosis(rows)
    assert fired(table) == {"drift"}
    assert "'e2' passed less often" in table["finding"]["drift"]
    assert fired(diagnosis(rng.permutation(rows))) == set()


def test_a_change_in_the_order_of_running_is_no_drift(rng):
    rows = mixed(rng, 2000, *TWO_CLASSES)
    rows[300:] = short_circuit(rng, rows[300:], shuffled=False)
    assert fired(diagnosis(rows)) == set()


def test_a_prior_that_shapes_the_cost_fires_until_the_log_outweighs_it(rng):
    priors, rates = {"e0": (30, 30)}, [0.1, 0.9]
    assert "prior sensitivity" in fired(diagnosis(independent(rng, 30, rates), priors=priors))
    assert fired(diagnosis(independent(rng, 50_000, rates), priors=priors)) == set()


def test_a_flat_prior_cannot_be_tested_by_a_power(rng):
    table = diagnosis(independent(rng, 100, RATES), priors=bp.Priors(rate=(1, 1)))
    assert table["verdict"]["prior sensitivity"] == "unknown"


def test_an_experiment_that_never_ran_is_named():
    table = diagnosis(np.array([[-1, 0, 1]] * 50))
    assert "'e0'" in table["finding"]["unseen experiments"]
    assert table["verdict"]["unseen experiments"] == "warn"


def test_an_empty_log_answers_no_check_of_fit():
    table = diagnosis(np.zeros((0, 2)))
    of_fit = ["rates", "dependence", "independence", "drift", "leave-one-out", "model comparison"]
    assert (table["verdict"][of_fit] == "unknown").all()


def test_a_short_circuit_log_in_one_order_cannot_show_dependence(rng):
    table = diagnosis(short_circuit(rng, mixed(rng, 1000, *TWO_CLASSES), shuffled=False))
    assert (table["verdict"][["dependence", "independence"]] == "unknown").all()
    assert "every allowed experiment" in table["remedy"]["dependence"]


def test_chains_that_disagree_or_stick_fire(rng):
    p = rng.beta(20, 20, (4, 500, 2))
    assert fired(of_draws(p)) == set()
    assert "r-hat" in fired(of_draws(p + np.array([0, 0, 0, 0.1])[:, None, None]))
    assert "effective sample size" in fired(of_draws(p[:, :25].repeat(20, axis=1)))
    assert of_draws(p[:1])["verdict"]["r-hat"] == "unknown"


@pytest.mark.parametrize(("count", "verdict"), [(0, "pass"), (1, "warn"), (50, "fail")])
def test_divergences_are_counted(rng, count, verdict):
    diverging = np.arange(2000).reshape(4, 500) < count
    table = of_draws(rng.random((4, 500, 2)), sample_stats=("diverging", diverging))
    assert tuple(table.loc["divergences", ["value", "verdict"]]) == (count, verdict)


@pytest.mark.parametrize(("tail", "verdict"), [(0.1, "pass"), (1.5, "warn")])
def test_heavy_importance_weights_make_loo_unreliable(rng, tail, verdict):
    terms = -rng.exponential(tail, (4, 500, 20))
    table = of_draws(rng.random((4, 500, 2)), log_likelihood=("y", terms))
    assert table["verdict"]["leave-one-out"] == verdict


def test_a_plan_for_a_structure_that_is_code_is_checked(rng):
    items = (dict(zip("abc", rng.random(3) < 0.5, strict=True)) for _ in range(10_000))
    plan = bp.pao(Fatigue(), items, epsilon=20, method="paper-oracle")
    assert bp.diagnose(plan)["verdict"]["model comparison"] == "pass"


def test_the_table_of_pairs_has_the_logs_correlations(rng):
    rows = mixed(rng, 3000, *TWO_CLASSES)
    table = pair_table(fitted(rows))
    expected = np.corrcoef(rows.T)[np.triu_indices(4, 1)]
    assert np.allclose(table["correlation"], expected)
    assert np.allclose(table["predicted"], expected, atol=0.02)


def test_anything_else_is_refused():
    with pytest.raises(bp.BayesPAOError, match="Cannot diagnose a dict"):
        bp.diagnose({})
