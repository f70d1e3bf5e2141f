import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, xlogy

import bayespao as bp
from bayespao.learning import paper, paper_gather
from bayespao.learning.goal import Goal
from bayespao.learning.paper_regret import anytime_bound
from bayespao.strategy.orders import written_order
from bayespao.structure.reach import reach_probabilities, remaining_costs
from bayespao.structure.ways import find_ways
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.decision_structures import Fatigue, Opaque, Satisfiability

HEPATITIS = bp.examples.hepatitis()
P = {"e1": 0.8, "e2": 0.6, "e3": 0.3, "e4": 0.4, "e5": 0.7, "e6": 0.5}
METHODS = ("paper", "paper-oracle")
GUARDED = bp.Structure("a | g & b", costs={"a": 1, "g": 0.2, "b": 1}, requires={"b": "g"})


def pao(structure, items, checks=None, *, method="paper", max_items=None, max_cost=None, **goal):
    limits = {"max_items": max_items, "max_cost": max_cost}
    return paper.paper_pao(structure, items, checks, Goal(**goal), method=method, **limits)


def labels(p, size, seed=0):
    """Return items that hold every outcome, those that are barred too."""
    draws = np.random.default_rng(seed).random((size, len(p)))
    return pd.DataFrame(draws < list(p.values()), columns=list(p))


def stream(p, seed=0):
    for part in itertools.count():
        yield from labels(p, 500, (seed, part)).to_dict("records")


def spying(names, calls):
    def check(name):
        return lambda item: calls.append((id(item), name, item[name])) or item[name]

    return {name: check(name) for name in names}


def regret(plan, p):
    return plan.strategy.expected_cost(p) - bp.optimize(plan.structure, p).lower_bound


def test_the_oracle_labels_the_items_of_equation_1():
    log = bp.simulate(HEPATITIS, P, 39_461, random_seed=0)
    plan = pao(HEPATITIS, log, method="paper-oracle", epsilon=1)
    assert (plan.certified, plan.regret_bound, plan.n_items) == (True, 1, 39_461)
    assert plan.independent
    assert plan.counters["tot"].to_dict() == log.count().to_dict()
    assert plan.counters["p_hat"].to_dict() == pytest.approx(log.mean().to_dict())
    assert plan.spent == log.count() @ pd.Series(HEPATITIS.costs)
    assert regret(plan, plan.counters["p_hat"]) == pytest.approx(0)


@pytest.mark.parametrize("view", [HEPATITIS, Opaque(HEPATITIS)])
def test_figure_4_ends_with_every_counter_spent(view):
    plan = pao(view, bp.simulate(HEPATITIS, P, 150_000, random_seed=0), epsilon=1)
    counters = plan.counters
    assert counters["m0"].tolist() == [39461, 39461, 36673, 36673, 29042, 29042]
    assert counters["m"].max() == 0
    assert counters["m0"].max() <= plan.n_items <= counters["m0"].sum()
    assert plan.certified
    assert "Theorem 1" in plan.reason
    assert plan.spent == counters["tot"] @ pd.Series(HEPATITIS.costs)
    assert counters["p_hat"].to_dict() == pytest.approx(P, abs=0.02)


def test_the_counters_are_those_of_figure_4_read_literally(monkeypatch):
    """Replay the calls to the checks through the figure's own rules, an experiment at a time."""
    aims, calls, items = {}, [], list(itertools.islice(stream(P), 3000))
    direct, sample = paper_gather.aimed_at, paper.Oracle.sample
    aim_of_item = []

    def noting_aim(structure, ways, name):
        aims[strategy := direct(structure, ways, name)] = name
        return strategy

    def noting_items(oracle, lesson, wanted):
        rows = sample(oracle, lesson, wanted)
        aim_of_item.extend([aims[lesson.strategy]] * len(rows))
        return rows

    monkeypatch.setattr(paper_gather, "aimed_at", noting_aim)
    monkeypatch.setattr(paper.Oracle, "sample", noting_items)
    plan = pao(HEPATITIS, items, spying(P, calls), epsilon=9)

    m, tot, suc = bp.trial_counts(HEPATITIS, epsilon=9), dict.fromkeys(P, 0), dict.fromkeys(P, 0)
    by_item = itertools.groupby(calls, key=lambda call: call[0])
    for aim, (_, steps) in zip(aim_of_item, by_item, strict=True):
        history, parent = tuple(step[1:] for step in steps), HEPATITIS.requires.get(aim)
        assert m[aim] > 0
        assert history[0][0] == (parent or aim)
        assert history[0] != (parent, True) or history[1][0] == aim
        assert HEPATITIS.result(history[:-1]) is None
        assert HEPATITIS.result(history) is not None
        for name, passed in history:
            tot[name], m[name], suc[name] = tot[name] + 1, m[name] - 1, suc[name] + passed
            m[aim] -= name == parent and not passed
    assert max(m.values()) <= 0
    assert plan.counters[["m", "tot", "suc"]].to_dict() == {"m": m, "tot": tot, "suc": suc}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("max_cost", [None, 700])
@pytest.mark.parametrize("structure", [HEPATITIS, Opaque(HEPATITIS), Fatigue()])
def test_a_frame_gives_what_its_rows_give_one_by_one(structure, method, max_cost):
    frame = labels(dict(zip(structure.experiments, P.values(), strict=False)), 2500)
    if structure is HEPATITIS:
        frame = bp.simulate(HEPATITIS, P, 2500, random_seed=0)
    rows = frame.iloc[np.random.default_rng(0).permutation(len(frame))].to_dict("records")
    options = {"method": method, "epsilon": 12, "max_cost": max_cost}
    fast, slow = pao(structure, frame, **options), pao(structure, rows, **options)
    pd.testing.assert_frame_equal(fast.counters, slow.counters)
    assert (fast.n_items, fast.spent, fast.reason) == (slow.n_items, slow.spent, slow.reason)
    assert max_cost is None or max_cost - 28 < fast.spent <= max_cost


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("view", [GUARDED, Opaque(GUARDED)])
def test_a_barred_check_is_never_called(view, method):
    checks = {"a": lambda x: x % 2 == 0, "g": lambda x: x % 7 != 0, "b": lambda x: 3 / (x % 7) > 1}
    plan = pao(view, itertools.count(), checks, method=method, epsilon=1)
    assert 0 < plan.counters.loc["b", "tot"] <= plan.counters.loc["g", "suc"]


def test_an_experiment_that_is_never_reached_is_estimated_at_a_half():
    plan = pao(GUARDED, stream({"a": 0.3, "g": 0, "b": 0.9}), epsilon=0.7)
    assert plan.certified
    assert plan.counters.loc["b", ["m", "tot", "p_hat"]].tolist() == [0, 0, 0.5]


def test_known_rates_are_used_and_not_learned():
    plan = pao(GUARDED, stream({"a": 0.3, "g": 0.5, "b": 0.9}), epsilon=0.7, known={"b": 0.25})
    assert plan.counters.loc["b", ["m0", "p_hat"]].tolist() == [0, 0.25]


def test_a_relative_epsilon_is_taken_of_the_cheapest_verdict():
    plan = pao(HEPATITIS, [], rel_epsilon=0.5)
    assert plan.counters["m0"].to_dict() == bp.trial_counts(HEPATITIS, epsilon=1)
    with pytest.raises(bp.BayesPAOError, match="Give epsilon"):
        pao(bp.Structure("a | b", costs={"a": 0, "b": 1}), [])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("size", "limit", "cause"),
    [
        (0, {}, "items ran out"),
        (9000, {}, "items ran out"),
        (9000, {"max_items": 8000}, "max_items"),
        (9000, {"max_cost": 40_000}, "max_cost"),
        (9000, {"max_cost": 0}, "max_cost"),
    ],
)
def test_a_run_cut_short_says_so(method, size, limit, cause):
    log = bp.simulate(HEPATITIS, P, size, random_seed=0)
    plan = pao(HEPATITIS, log, method=method, epsilon=0.5, **limit)
    assert not plan.certified
    assert cause in plan.reason
    assert plan.n_items <= limit.get("max_items", size)
    assert plan.spent <= limit.get("max_cost", math.inf)
    assert regret(plan, P) <= plan.regret_bound <= (4 if plan.n_items else 9)


def test_no_item_is_taken_beyond_those_used():
    items = itertools.count()
    checks = dict.fromkeys(GUARDED.experiments, lambda x: x % 3 == 0)
    assert pao(GUARDED, items, checks, epsilon=0.1, max_cost=900).n_items == next(items)


def test_an_inexact_optimiser_adds_its_gap(monkeypatch):
    def inexact(structure, p):
        return replace(written_order(structure), lower_bound=bp.optimize(structure, p).lower_bound)

    monkeypatch.setattr(paper, "optimize", inexact)
    plan = pao(HEPATITIS, bp.simulate(HEPATITIS, P, 150_000, random_seed=0), epsilon=1)
    assert plan.regret_bound == pytest.approx(1 + regret(plan, plan.counters["p_hat"]))
    assert not plan.certified
    assert "not proved optimal" in plan.reason


@pytest.mark.parametrize("method", METHODS)
def test_the_bound_widens_where_experiments_are_dependent(method):
    structure = bp.Structure("x & y & z", costs=dict.fromkeys("xyz", 1))
    log = labels({"x": 0.5, "z": 0.45}, 300_000).assign(y=lambda rows: ~rows["x"])
    plan = pao(structure, log, method=method, epsilon=0.1)
    paid = plan.strategy.replay(log)["cost"].mean()
    assert plan.expected_cost == pytest.approx(paid, abs=0.02)
    assert paid - 1.5 <= plan.regret_bound <= (0.3 if method == "paper-oracle" else 2)
    assert not plan.certified
    assert "reject" in plan.reason


def test_figure_4_is_refused_beyond_trees_before_an_item_is_taken():
    either = bp.Structure("c", costs=dict.fromkeys("abc", 1), requires={"c": "a | b"})
    items = itertools.count()
    for structure in (either, Satisfiability(2, lambda x, y: x or y)):
        with pytest.raises(bp.BayesPAOError, match=r"not tree-like.*Theorem 2.*paper-oracle"):
            pao(structure, items, epsilon=1)
    assert next(items) == 0
    p = dict.fromkeys("abc", 0.5)
    assert pao(either, stream(p), method="paper-oracle", epsilon=1).certified


def test_experiments_that_exclude_each_other_need_stored_labels():
    structure = Satisfiability(1, lambda x: x)
    p = dict(zip(structure.experiments, (0.9, 0.2, 0.5), strict=True))
    plan = pao(structure, labels(p, 2000), method="paper-oracle", epsilon=0.5)
    assert plan.certified
    assert plan.strategy.next({}) == "~x0"
    with pytest.raises(bp.BayesPAOError, match="rule out '~x0'"):
        pao(structure, stream(p), spying(p, []), method="paper-oracle", epsilon=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_bad_input(method):
    log = bp.simulate(HEPATITIS, P, 50, random_seed=0)
    with pytest.raises(bp.BayesPAOError, match=r"no outcome for 'e2'.*bp\.fit"):
        pao(HEPATITIS, log.assign(e2=pd.NA, e5=pd.NA, e6=pd.NA), method=method, epsilon=1)
    with pytest.raises(bp.BayesPAOError, match="no function for 'e1'"):
        pao(HEPATITIS, [1], {}, method=method, epsilon=1)
    with pytest.raises(bp.TooLargeError, match="larger epsilon"):
        pao(HEPATITIS, log, method=method, epsilon=1e-9)
    with pytest.raises(ZeroDivisionError, match="On item 2"):
        pao(GUARDED, [2, 1, 0], dict.fromkeys("agb", lambda x: 1 / x > 1), method=method, epsilon=1)


@pytest.mark.parametrize("seed", range(30))
def test_direct_strategies_are_legal_and_reach_as_often_as_any(seed):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 5)
    structure, brute, p = bp.Structure(**spec), BruteForce(spec), random_rates(rng, spec["costs"])
    reach, worlds = reach_probabilities(structure, p), brute.worlds.view(np.int8)
    for name in find_ways(structure).open:
        strategy = bp.direct_strategy(structure, name)
        assert strategy.expected_cost(p) == pytest.approx(brute.cost_of(strategy.next, p))
        ran = strategy.ran(worlds)[:, structure.index[name]]
        flipped = np.arange(len(worlds)) ^ (16 >> structure.index[name])
        if (brute.holds != brute.holds[flipped]).any():
            assert brute.chances(p) @ ran == pytest.approx(reach[name])


def test_direct_strategies_that_do_not_exist():
    structure = bp.Structure("a | b", costs={"a": 1, "b": 1}, requires={"b": "a"})
    with pytest.raises(bp.BayesPAOError, match="No strategy runs 'b'"):
        bp.direct_strategy(structure, "b")
    with pytest.raises(bp.BayesPAOError, match="'c' is not an experiment"):
        bp.direct_strategy(structure, "c")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gate", [0.1, 0.9])
def test_lemma_2_and_theorem_1_in_repeated_runs(method, gate):
    p, epsilon, delta, runs = {"a": 0.5, "g": gate, "b": 0.5}, 0.3, 0.6, 40
    most, reach = pd.Series(remaining_costs(GUARDED)), pd.Series(reach_probabilities(GUARDED, p))
    off, regrets = [], []
    for seed in range(runs):
        log = bp.simulate(GUARDED, p, 6000, random_seed=seed)
        plan = pao(GUARDED, log, method=method, epsilon=epsilon, delta=delta)
        assert plan.counters["m"].max() == 0
        off.append(most * reach * abs(plan.counters["p_hat"] - pd.Series(p)) >= epsilon / 6)
        regrets.append(regret(plan, p))
    assert np.mean(off, axis=0).max() <= delta / 3
    assert np.mean(np.array(regrets) > epsilon) <= delta


def test_the_anytime_bound_covers_lemma_1_however_a_run_is_stopped():
    """A run fails if Lemma 1's own sum ever passes the bound; that is far stricter than regret."""
    p, delta, runs = np.array([0.5, 0.5, 0.5]), 0.2, 100
    most, ways, rng = remaining_costs(GUARDED), find_ways(GUARDED), np.random.default_rng(0)
    weights = np.array([*most.values()]) * [1, 1, p[1]]
    failures, closest = 0, 0.0
    for _ in range(runs):
        passed = rng.random((1000, 3)) < p
        ran = np.column_stack([np.ones((1000, 2), bool), passed[:, 1]])
        tot, suc = ran.cumsum(axis=0), (ran & passed).cumsum(axis=0)
        ratios = []
        for size in np.geomspace(1, 999, 40).astype(int):
            p_hat = np.where(tot[size], suc[size] / tot[size].clip(1), 0.5)
            bound = anytime_bound(most, ways, p_hat, tot[size].astype(float), delta)
            ratios.append(2 * weights @ abs(p_hat - p) / bound)
        failures, closest = failures + (max(ratios) > 1), max(closest, *ratios)
    assert failures <= delta * runs
    assert closest > 0.5


def test_the_jeffreys_mixture_loses_at_most_twice_the_root_of_the_trials():
    for trials in (1, 2, 3, 10, 1000):
        s, f = np.arange(trials + 1), np.arange(trials + 1)[::-1]
        best = xlogy(s, s / trials) + xlogy(f, f / trials)
        mixture = betaln(s + 0.5, f + 0.5) - betaln(0.5, 0.5)
        assert (best - mixture).max() <= math.log(2 * math.sqrt(trials)) + 1e-12


@pytest.mark.parametrize(
    ("member", "answer", "message"),
    [
        ("allowed", lambda history: ["d"], "'d' is not an experiment"),
        ("allowed", lambda history: [], "No strategy always reaches a verdict"),
        ("result", lambda history: "yes", "give True, False or None"),
        ("cost", lambda history: 5 - len(history), "at least 5"),
        ("cost", lambda history: math.nan, "is nan"),
    ],
)
def test_a_faulty_decision_structure_is_refused_before_an_item_is_taken(member, answer, message):
    structure, items = Fatigue(), itertools.count()
    setattr(structure, member, answer)
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.pao(structure, items, epsilon=1, method="paper")
    assert next(items) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda x: bp.pao(x, [], epsilon=1, method="paper"),
        lambda x: bp.sample_size(x, epsilon=1, method="kl"),
        lambda x: bp.reach_probabilities(x, {}),
        lambda x: bp.direct_strategy(x, "a"),
        lambda x: bp.path(x, "a"),
    ],
)
def test_a_rule_is_not_a_structure(call):
    with pytest.raises(bp.BayesPAOError, match="structure is 'a & b'; give a Structure"):
        call("a & b")


def test_a_wide_structure_whose_items_are_all_different():
    names = [f"x{i}" for i in range(200)]
    wide = bp.Structure(" & ".join(names), dict.fromkeys(names, 1), requires={"x1": "x0"})
    log = bp.simulate(wide, dict.fromkeys(names, 0.9), 90_000, random_seed=0)
    assert pao(wide, log, method="paper-oracle", epsilon=1).n_items == 90_000
    plan = pao(wide, log, epsilon=1, max_items=1000)
    assert plan.counters["tot"].min() > 0
    assert plan.spent == plan.counters["tot"].sum()
