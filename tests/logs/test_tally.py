from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayespao as bp
from bayespao.logs.reduce import count_log, count_rows
from bayespao.logs.tally import MAX_BLOCKS, Tally


def random_rows(n, width, seed=0):
    return np.random.default_rng(seed).integers(-1, 2, (n, width)).astype(np.int8)


def names(width):
    return [f"e{i}" for i in range(width)]


def as_dict(counts, amounts):
    return {tuple(row): x for row, x in zip(counts.patterns.tolist(), amounts, strict=True) if x}


@given(
    st.sampled_from([1, 3, 17, 35, 36]),
    st.lists(st.sampled_from([0, 1, 5, 70, 1500]), max_size=4),
    st.booleans(),
)
def test_each_block_counts_its_own_stretch_however_the_rows_arrive(width, sizes, resumed):
    rows, tally = random_rows(sum(sizes), width), Tally(names(width))
    for part in np.split(rows, np.cumsum(sizes, dtype=int)):
        if len(part) < 100:
            for row in part:
                tally.add(row)
        else:
            tally.add_rows(part)
        tally = Tally.from_record(tally.to_record()) if resumed else tally
    counts = tally.counts()
    lengths = counts.by_block.sum(axis=1)

    assert counts.n_items == tally.n_logged == len(rows)
    assert len(lengths) <= MAX_BLOCKS
    assert len(set(lengths[:-1])) <= 1
    assert counts.patterns.tolist() == sorted(counts.patterns.tolist())
    for block, part in zip(counts.by_block, np.split(rows, lengths.cumsum()[:-1]), strict=True):
        kept = np.flatnonzero(block)
        found = dict(zip(map(tuple, counts.patterns[kept].tolist()), block[kept], strict=True))
        assert found == Counter(map(tuple, part.tolist()))


@pytest.mark.parametrize("half_life", [0.5, 20, 1e6])
def test_weights_halve_every_half_life_and_leave_the_counts_alone(half_life):
    rows, tally, expected = random_rows(3000, 2), Tally("ab", half_life=half_life), Counter()
    for part in np.split(rows, [3, 1500, 2990]):
        tally.add_rows(part)
        tally = Tally.from_record(tally.to_record())
    for age, row in enumerate(rows[::-1].tolist()):
        expected[tuple(row)] += 0.5 ** (age / half_life)
    counts = tally.counts()
    assert as_dict(counts, counts.weights) == pytest.approx(dict(expected))
    assert (counts.by_block == count_rows("ab", rows).by_block).all()


def test_past_its_capacity_a_tally_keeps_a_uniform_sample():
    rows = random_rows(40_000, 30)
    rows[:, 0] = np.arange(len(rows)) >= 30_000
    tally = Tally(names(30), half_life=2000)
    tally.capacity = 2000
    for part in np.split(rows, 40):
        tally.add_rows(part)
    counts = Tally.from_record(tally.to_record()).counts()

    assert (counts.n_items, counts.n_logged) == (2000, 40_000)
    assert counts.passes[0] / 2000 == pytest.approx(0.25, abs=0.04)
    recent = counts.weights @ counts.patterns[:, 0] / counts.weights.sum()
    assert recent == pytest.approx(1 - 2**-5, abs=0.02)


def test_folds_share_out_a_sorted_log_evenly():
    counts = count_rows("a", np.repeat(np.int8([[0], [1]]), 5000, axis=0))
    folds = counts.folds([2000, 0, 8000], np.random.default_rng(0))
    assert folds.sum(axis=0).tolist() == [5000, 5000]
    assert folds.sum(axis=1).tolist() == [2000, 0, 8000]
    assert folds[0, 0] == pytest.approx(1000, abs=80)


def test_counts_stand_in_for_a_log_of_the_same_experiments():
    one = bp.Structure("a", costs={"a": 1})
    counts = count_log(one, pd.DataFrame({"a": [1, 0, None]}))
    assert (counts.passes.tolist(), counts.trials.tolist(), counts.weights) == ([1], [2], None)
    assert count_log(one, counts, progressbar=False) is counts
    with pytest.raises(bp.BayesPAOError, match="own experiments"):
        count_log(bp.Structure("b", costs={"b": 1}), counts)
    with pytest.raises(bp.BayesPAOError, match="half_life is 0"):
        count_log(one, pd.DataFrame({"a": [1]}), half_life=0)
