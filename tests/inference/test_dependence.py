import itertools
import math

import numpy as np
import pytest

from bayespao.inference.dependence import dependence_evidence
from tests.inference.populations import (
    TWO_CLASSES,
    counts_of,
    independent,
    mixed,
    parity,
    short_circuit,
)

REJECT = math.log(20)


@pytest.mark.parametrize("partial", [False, True])
def test_independent_logs_are_rejected_at_some_look_at_most_one_time_in_twenty(partial):
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(60):
        rows = independent(rng, 1024, rng.choice([0.02, 0.3, 0.5, 0.9], 5))
        rows = short_circuit(rng, rows) if partial else rows
        looks = (dependence_evidence(counts_of(rows[: 4**k])) for k in range(1, 6))
        rejected += any(look.log_evalue >= REJECT for look in looks)
    assert rejected <= 3


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.2, 0.7)])
def test_the_e_value_has_a_mean_of_at_most_one_over_all_logs(rates):
    cells, size, mean = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), 8, 0.0
    chances = np.where(cells, rates, np.subtract(1, rates)).prod(axis=1)
    for picks in itertools.combinations_with_replacement(range(4), size):
        orders = math.factorial(size) / math.prod(math.factorial(picks.count(c)) for c in range(4))
        evidence = dependence_evidence(counts_of(cells[list(picks)]))
        mean += orders * chances[list(picks)].prod() * math.exp(evidence.log_evalue)
    assert 0.01 < mean <= 1


def test_copies_are_named():
    rows = independent(np.random.default_rng(1), 60, np.full(8, 0.5))
    rows[:, 5] = rows[:, 2]
    evidence = dependence_evidence(counts_of(rows))
    assert evidence.log_evalue > REJECT
    assert evidence.description == "'e2' and 'e5' tend to agree"


def test_parity_is_named():
    evidence = dependence_evidence(counts_of(parity(np.random.default_rng(2), 200, 4, 8)))
    assert evidence.log_evalue > REJECT
    assert evidence.experiments == ("e0", "e1", "e2", "e3")


def test_classes_show_in_a_short_circuit_log_whose_order_varies():
    rng = np.random.default_rng(3)
    rows = short_circuit(rng, mixed(rng, 1000, *TWO_CLASSES))
    assert dependence_evidence(counts_of(rows)).log_evalue > REJECT


def test_a_short_circuit_log_in_one_order_shows_nothing():
    rng = np.random.default_rng(4)
    rows = short_circuit(rng, mixed(rng, 5000, *TWO_CLASSES), shuffled=False)
    assert dependence_evidence(counts_of(rows)).log_evalue <= 0


def test_an_empty_log_shows_nothing():
    assert dependence_evidence(counts_of(np.zeros((0, 3)))).log_evalue == -math.inf
