"""The loop: what it finds, what it says of itself, and what it refuses."""

import math
import time
import tracemalloc
from functools import partial
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayespao as bp
from tests.search.grids import MAPS, octile, read_map

METHODS = ["pooled", "paper", "conventional"]
node = st.integers(0, 7)
graphs = st.dictionaries(st.tuples(node, node), st.sampled_from([0, 0.1, 1, 2.5, 7]), max_size=30)


def digraph(edges):
    graph = nx.empty_graph(8, nx.DiGraph)
    graph.add_weighted_edges_from((a, b, cost) for (a, b), cost in edges.items())
    return graph


def search(edges, estimates=None, goal="goal", **options):
    estimates = estimates or {}
    return bp.bhs(
        "start", lambda x: edges.get(x, []), lambda x: estimates.get(x, 0), goal.__eq__, **options
    )


@given(graphs, st.lists(st.floats(0, 1), min_size=8, max_size=8))
def test_without_noise_any_admissible_heuristic_gives_the_optimum(edges, shares):
    graph = digraph(edges)
    to_go = nx.shortest_path_length(graph, target=7, weight="weight")
    result = bp.bhs_graph(graph, 0, 7, lambda x, _: shares[x] * to_go.get(x, 50))
    assert result.status == ("solved" if 0 in to_go else "exhausted")
    assert result.cost == pytest.approx(to_go.get(0, math.inf))
    assert (result.method, result.prob_better) == ("A*", 0)


@given(
    graphs,
    st.lists(st.floats(-5, 20), min_size=8, max_size=8),
    st.sampled_from(METHODS),
    st.sampled_from([None, 1, 2]),
    st.sampled_from([None, 0, 3]),
)
def test_whatever_the_estimates_the_path_is_real_and_the_status_true(
    edges, estimates, method, width, most
):
    graph = digraph(edges)
    options = {"noise": 2, "method": method, "beam_width": width, "max_expansions": most}
    result = bp.bhs_graph(graph, 0, 7, lambda x, _: estimates[x], **options)
    if result.path:
        assert (result.path[0], result.path[-1]) == (0, 7)
        assert result.cost == pytest.approx(sum(edges[step] for step in pairwise(result.path)))
    assert result.status != "solved" or result.path
    assert result.status != "exhausted" or not nx.has_path(graph, 0, 7)
    assert result.status != "stopped" or options[result.limit] is not None
    assert 0 <= result.prob_better <= 1


@pytest.mark.parametrize("name", MAPS)
def test_published_grid_scenarios(name):
    moves, scenarios = read_map(name)
    for start, goal, cost in scenarios[::40]:
        result = bp.bhs(start, moves.get, partial(octile, goal), goal.__eq__)
        assert result.cost == pytest.approx(cost, abs=1e-3)


@pytest.mark.parametrize("width", [None, 5000])
@pytest.mark.parametrize(("size", "degree"), [(3000, 4), (1100, 150)])
def test_large_graphs_that_reopen_often_give_the_optimum(size, degree, width, monkeypatch):
    monkeypatch.setattr("bayespao.search.frontier.FIRST_ROWS", 16)
    rng, graph = np.random.default_rng(0), nx.DiGraph()
    ends, costs = rng.integers(size, size=size * degree).tolist(), rng.random(size * degree) ** 3
    graph.add_weighted_edges_from(zip(list(range(size)) * degree, ends, costs, strict=True))
    graph.add_edge(1, "goal", weight=9)
    to_go = nx.shortest_path_length(graph, target="goal", weight="weight")
    bounds = {state: max(cost - 9, 0) * rng.random() for state, cost in to_go.items()}
    result = bp.bhs_graph(graph, 0, "goal", lambda x, _: bounds.get(x, 0), beam_width=width)
    assert result.cost == pytest.approx(to_go[0])
    assert result.expanded > result.generated > 1000


@pytest.mark.parametrize("options", [{}, {"noise": 1}, {"noise": 1, "beam_width": 1}])
def test_a_path_may_be_thousands_of_steps_long(options):
    result = bp.bhs(0, lambda x: [(x + 1, 1)], lambda x: 2500 - x, lambda x: x == 2500, **options)
    assert result.path == list(range(2501))


def test_a_search_that_is_cut_short_frees_its_tables():
    def stop_early():
        bp.bhs(0, lambda x: [(2 * x + 1, 1), (2 * x + 2, 1)], float, lambda _: 0, max_expansions=9)

    stop_early()
    tracemalloc.start()
    for _ in range(50):
        stop_early()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 200_000


def test_an_infinite_step_is_no_edge():
    result = search({"start": [("wall", math.inf), ("goal", 2)]}, {"wall": "never asked"})
    assert (result.states, result.cost) == (["start", "goal"], 2)


def test_a_closed_state_reopens():
    edges = {"start": [("a", 1), ("c", 3)], "a": [("c", 1)], "c": [("goal", 5)]}
    result = search(edges, {"a": 6})
    assert (result.path, result.cost, result.expanded) == (["start", "a", "c", "goal"], 7, 4)


@pytest.mark.parametrize("options", [{}, {"noise": 1}, {"noise": 1, "beam_width": 2}])
def test_states_without_an_order_and_tied_keys_give_one_answer(options):
    def solve():
        a, b, c = states = [object() for _ in range(3)]
        edges = {"start": [(x, 1) for x in states], **{x: [("goal", 1)] for x in (a, b, c)}}
        result = bp.bhs("start", edges.get, lambda _: 1, lambda x: x == "goal", **options)
        return result.cost, states.index(result.path[1])

    assert len({solve() for _ in range(10)}) == 1
    assert solve()[0] == 2


def test_the_start_may_be_a_goal_or_a_dead_end():
    assert search({}, goal="start", method="paper").path == ["start"]
    dead = search({"start": [("goal", 1)]}, {"start": math.inf})
    assert (dead.status, dead.path, dead.cost, dead.expanded) == ("exhausted", None, math.inf, 0)


def test_repeats_mark_a_dead_end_only_if_all_are_infinite():
    edges = {"start": [("a", 1), ("b", 2)], "a": [("goal", 1)], "b": [("goal", 1)]}
    assert search(edges, {"a": [math.inf, 1, 1.5]}).cost == 2
    assert search(edges, {"a": [math.inf, math.inf]}).cost == 3


def test_a_limit_stops_with_the_best_solution_so_far():
    edges = {"start": [("goal", 9), ("a", 1)], "a": [("goal", 1)]}
    result = search(edges, max_expansions=1, progressbar=True)
    assert (result.status, result.limit, result.cost) == ("stopped", "max_expansions", 9)
    assert (result.expanded, result.generated, result.prob_better) == (1, 2, 1)
    assert search(edges, max_expansions=2).status == "solved"


def test_a_time_limit_ends_an_endless_search():
    started = time.monotonic()
    result = bp.bhs(0, lambda x: [(x + 1, 1)], lambda _: 0, lambda _: False, max_seconds=0.05)
    assert (result.status, result.limit, result.path) == ("stopped", "max_seconds", None)
    assert time.monotonic() - started < 10


def test_a_beam_that_drops_the_only_path_does_not_claim_that_none_exists():
    edges = {"start": [("a", 1), ("b", 2)], "b": [("goal", 1)]}
    assert search(edges, beam_width=1).status == "stopped"
    assert search(edges, beam_width=2).status == "solved"
    assert search(edges, goal="elsewhere", beam_width=2).status == "exhausted"


def test_a_state_that_the_beam_dropped_may_be_offered_again():
    edges = {"start": [("a", 1), ("b", 2)], "a": [("b", 5)], "b": [("goal", 1)]}
    assert search(edges, beam_width=1).path == ["start", "a", "b", "goal"]


@pytest.mark.parametrize("kind", [int, np.int64, np.float32, np.array])
def test_numbers_of_any_kind_serve(kind):
    edges = {"start": [("a", kind(1)), ("goal", kind(3))], "a": [("goal", kind(1))]}
    assert search(edges, {"a": kind(1)}).cost == search(edges, {"a": kind(1)}, noise=1).cost == 2


@pytest.mark.parametrize(
    ("edges", "estimates", "message"),
    [
        ({"start": [([1], 1)]}, {}, r"\[1\] cannot be hashed.*tuple"),
        ({"start": [("a", -1)]}, {}, "from the state 'start' to 'a' costs -1"),
        ({"start": [("start", math.nan)]}, {}, "from the state 'start' to 'start' costs nan"),
        ({"start": [("a", 1)], "a": [("start", -2)]}, {}, "from the state 'a' to 'start' costs -2"),
        ({"start": [("a", 10**400)]}, {}, "to 'a' costs 1000"),
        ({"start": [("a", None)]}, {}, "costs None"),
        ({"start": ["abc"]}, {}, "pairs of"),
        ({"start": None}, {}, "an empty list"),
        *(
            ({"start": [("a", 1)]}, {"a": bad}, "for the state 'a'")
            for bad in (math.nan, -math.inf, [1, math.nan], [], None, "3", True)
        ),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_a_bad_state_step_or_estimate_is_named(edges, estimates, message, batched):
    def heuristic(x):
        return [estimates.get(state, 0) for state in x] if batched else estimates.get(x, 0)

    with pytest.raises(bp.BayesPAOError, match=message):
        bp.bhs("start", edges.get, heuristic, lambda _: False, batched=batched)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "paper"}, "needs a noise"),
        ({"method": "bhs"}, "choose from"),
        ({"noise": -1}, "noise is -1"),
        ({"noise": lambda _: math.nan}, "noise of the state 'start' is nan"),
        ({"beam_width": 0}, "beam_width is 0"),
        ({"z": math.nan}, "z is nan"),
        ({"executor": 4}, "executor is 4"),
        ({"error_model": "model.nc"}, "error_model is"),
        ({"random_seed": "a"}, "random_seed is 'a'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        search({}, **options)


def test_swapped_arguments_are_caught():
    with pytest.raises(bp.BayesPAOError, match="in that order"):
        bp.bhs(0, lambda x: [(x + 1, 1)], lambda x: x == 5, lambda x: 5 - x)


@pytest.mark.parametrize("culprit", ["successors", "heuristic", "is_goal", "noise"])
def test_a_users_exception_propagates_with_a_note(culprit):
    functions = {
        "successors": lambda x: [(x + 1, 1)],
        "heuristic": lambda _: 0,
        "is_goal": lambda _: False,
        "noise": lambda _: 1,
    }
    sound = functions[culprit]
    functions[culprit] = lambda x: sound(x) if x < 2 else int("two")
    with pytest.raises(ValueError, match="invalid literal") as caught:
        bp.bhs(0, **functions)
    assert type(caught.value) is ValueError
    (note,) = caught.value.__notes__
    assert note.endswith(f"{culprit} for the state 2.")


def test_graphs_take_networkx_weights():
    graph = nx.MultiGraph([(0, 1, {"km": 5}), (0, 1, {"km": 2}), (1, 2, {}), (0, 2, {"km": 4})])
    assert bp.bhs_graph(graph, 2, 0, weight="km").cost == 3
    assert bp.bhs_graph(graph, 0, 2, weight=lambda a, b, _: None if b - a == 2 else 1).cost == 2
    with pytest.raises(bp.BayesPAOError, match="target is 9"):
        bp.bhs_graph(graph, 0, 9)
