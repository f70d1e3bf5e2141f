import subprocess
import sys

import numpy as np
import pytest

import bayespao as bp
from bayespao.inference.classes import fit_classes, log_likelihoods
from bayespao.inference.population import Population, fit_population
from bayespao.logs.reduce import count_log
from tests.brute_force import BruteForce
from tests.decision_structures import Fatigue
from tests.inference.populations import (
    TWO_CLASSES,
    conjunction,
    counts_of,
    fitted,
    independent,
    mixed,
    names,
    parity,
    short_circuit,
)
from tests.shared_data import HEART, heart_log

FOUR = BruteForce({"rule": "e0", "costs": dict.fromkeys(names(4), 1)})
TRUTH = bp.Mixture(names(4), *map(np.array, TWO_CLASSES))


def distance(population, truth):
    return abs(FOUR.chances(population.mixture) - FOUR.chances(truth)).sum() / 2


def test_independent_rates_are_beta_posterior_means():
    rows = [[1, 0], [1, -1], [0, -1], [1, 1], [1, 1]]
    population = fitted(rows, independent=True, priors={"e1": (3, 7)})
    assert population.p == pytest.approx({"e0": 4.5 / 6, "e1": 5 / 13})


def test_independent_logs_are_seldom_given_classes():
    rng = np.random.default_rng(0)
    logs = [independent(rng, size, rng.uniform(0.05, 0.95, 6)) for size in [30, 300, 3000] * 20]
    logs += [short_circuit(rng, rows) for rows in logs]
    assert sum(fitted(rows).n_classes > 1 for rows in logs) <= 4


@pytest.mark.parametrize("partial", [False, True])
def test_two_classes_are_recovered_where_independence_is_far_off(partial):
    rng = np.random.default_rng(1)
    rows = mixed(rng, 8000, *TWO_CLASSES)
    if partial:
        rows = np.vstack([rows[:400], short_circuit(rng, rows[400:])])
    population = fitted(rows)
    assert population.n_classes == 2
    assert population.scores["2 latent classes"] > population.scores["independent"]
    assert distance(population, TRUTH) < 0.04
    assert distance(fitted(rows, independent=True), TRUTH) > 0.3


def test_partly_observed_rows_correct_the_bias_of_the_complete_ones():
    rng = np.random.default_rng(2)
    rows = short_circuit(rng, mixed(rng, 20_000, *TWO_CLASSES))
    rates = TRUTH.weights @ TRUTH.rates
    assert list(fitted(rows).p.values()) == pytest.approx(rates, abs=0.02)
    assert min(fitted(rows[(rows >= 0).all(axis=1)]).p.values()) > rates.max() + 0.2


def test_an_experiment_and_its_opposite_run_first():
    rng = np.random.default_rng(3)
    x, z = independent(rng, 2000, [0.5, 0.45]).T
    rows = np.column_stack([x, 1 - x, z])
    for assumed, cost in [(False, 1.5), (True, 1.675)]:
        population = fitted(rows, independent=assumed)
        strategy = bp.optimize(population.structure, population.mixture)
        assert strategy.costs(rows).mean() == pytest.approx(cost, abs=0.04)


@pytest.mark.parametrize("members", [3, 5])
def test_parity_is_found_although_no_pair_shows_it(members):
    rng = np.random.default_rng(4)
    mixture = fitted(parity(rng, 800, members, 7)).mixture
    new = log_likelihoods(parity(rng, 2000, members, 7), mixture.weights, mixture.rates)
    assert new.mean() > -6.25 * np.log(2)  # the truth has 6 bits a row, and independence 7


def test_a_few_rows_in_another_order_reveal_copies_in_a_short_circuit_log():
    population = fitted([[0, -1]] * 5 + [[1, 1]] * 5000 + [[-1, 0]] * 5000)
    assert population.p["e0"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("assumed", [False, True])
def test_extreme_counts_give_rates_inside_the_interval_and_the_unseen_keeps_its_prior(assumed):
    population = fitted([[-1, 0, 1]] * 50, independent=assumed)
    assert population.p == pytest.approx({"e0": 0.5, "e1": 0.5 / 51, "e2": 50.5 / 51})
    assert fitted(np.zeros((0, 2)), independent=assumed).p == {"e0": 0.5, "e1": 0.5}


def test_an_unseen_experiment_keeps_its_prior_in_every_class():
    rows = mixed(np.random.default_rng(5), 1000, *TWO_CLASSES)
    population = fitted(np.column_stack([rows, np.full(1000, -1)]), priors={"e4": (1, 3)})
    assert population.n_classes > 1
    assert population.mixture.rates[:, 4] == pytest.approx(0.25)


def test_a_known_probability_holds_in_every_class():
    population = fitted(mixed(np.random.default_rng(6), 1000, *TWO_CLASSES), known={"e3": 1})
    assert population.n_classes > 1
    assert (population.mixture.rates[:, 3] == 1).all()


def test_discounted_rows_count_for_their_weights():
    population = fitted([[0]] * 90 + [[1]] * 10, weights=np.array([1.5, 9.5]))
    assert population.p["e0"] == pytest.approx(10 / 12)


def test_p_is_the_chance_of_a_pass_given_that_the_experiment_may_run():
    structure = bp.Structure("e1 | e2 & e3", costs=FOUR.costs, requires={"e1": "e0 & ~e2"})
    log = bp.simulate(structure, TRUTH, 40_000, random_seed=0)
    population = fit_population(structure, count_log(structure, log), random_seed=0)
    assert population.p == pytest.approx(log.mean().to_dict(), abs=0.003)


def test_classes_fit_a_structure_that_is_code():
    rows = mixed(np.random.default_rng(7), 500, *TWO_CLASSES)[:, :3]
    counts = counts_of(rows)
    counts = type(counts)(Fatigue.experiments, counts.patterns, counts.by_block)
    population = fit_population(Fatigue(), counts, random_seed=0)
    assert list(population.p.values()) == pytest.approx(rows.mean(axis=0), abs=0.01)


def test_em_ends_where_a_plain_step_changes_little():
    counts = counts_of(mixed(np.random.default_rng(8), 3000, *TWO_CLASSES))
    fit = fit_classes(counts, 2, random_seed=0)
    joint = np.where(counts.patterns[:, None], fit.rates, 1 - fit.rates).prod(axis=2) * fit.weights
    members = (joint / joint.sum(axis=1, keepdims=True)).T * counts.totals
    step = (members @ counts.patterns + 0.5) / (members.sum(axis=1, keepdims=True) + 1)
    assert fit.rates == pytest.approx(step, abs=1e-3)
    with pytest.raises(bp.BayesPAOError, match="start has 2 classes"):
        fit_classes(counts, 3, start=fit)


def test_a_record_rebuilds_the_population():
    rows = mixed(np.random.default_rng(9), 300, *TWO_CLASSES)
    population = fitted(rows, priors={"e0": (2, 2)}, known={"e3": 0.5})
    again = Population.from_record(population.to_record(), conjunction(4))
    assert (again.p, again.priors, again.known) == (population.p, population.priors, {"e3": 0.5})
    assert repr(again) == repr(population)


def test_the_heart_log_fitted_on_one_half_predicts_the_cost_on_the_other():
    structure, log, rng = bp.Structure(**HEART), heart_log(), np.random.default_rng(0)
    predicted = paid = 0
    for seed in range(20):
        first = rng.permutation(len(log)) < len(log) // 2
        fit = fit_population(structure, count_log(structure, log[first]), random_seed=seed)
        strategy = bp.optimize(structure, fit.mixture)
        predicted += strategy.expected_cost(fit.mixture)
        paid += strategy.replay(log[~first])["cost"].mean()
    assert predicted == pytest.approx(paid, rel=0.05)


def test_fitting_and_drawing_import_neither_pymc_nor_arviz():
    script = """
import sys
import bayespao as bp
structure = bp.Structure("a & b", costs={"a": 1, "b": 2})
copies = bp.Mixture(("a", "b"), [1, 1], [[0, 0], [1, 1]])
plan = bp.fit(structure, bp.simulate(structure, copies, 99, random_seed=0))
plan.decisions()
assert plan.population.n_classes == 2 and not {"pymc", "arviz"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
