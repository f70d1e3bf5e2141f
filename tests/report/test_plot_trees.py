import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from matplotlib.figure import Figure

import bayespao as bp
from bayespao.strategy.orders import written_order
from tests.report.drawn import AWKWARD, LONG, any_of_groups, assert_legible, words


def rule_words(rule, **options):
    structure = bp.Structure(rule, costs={"a": 1, "b": 2, "c": 3}, **options)
    return words(bp.plot_structure(structure, figure=Figure()))[2:]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("a | b & ~c", ["any of", "a", "all of", "b", "not c"]),
        ("~(a | b) ^ c", ["an even number of", "any of", "c", "a", "b"]),
        ("~atleast(2, a, b, c)", ["fewer than 2 of", "a", "b", "c"]),
        ("2*a + b + c >= 2", ["weights sum to at least 2", "2", "a", "1", "b", "1", "c"]),
        ("~(a & b) & ~(b | c)", ["all of", "not all of", "none of", "a", "b", "b", "c"]),
        ("a | ~a", ["always"]),
    ],
)
def test_the_structure_is_drawn_in_words(rule, expected):
    assert [word for word in rule_words(rule) if not word.startswith("cost")] == expected


def test_preconditions_and_setups_stand_beside_their_experiment():
    setups = {"lab": {"cost": 40, "experiments": ["b", "c"]}}
    drawn = rule_words("a | b", requires={"b": "~c"}, setups=setups)
    assert drawn[-2:] == ["b", "cost 2 + lab 40 (shared), needs ~c"]


def test_a_huge_rule_says_how_much_is_left_out():
    drawn = words(bp.plot_structure(any_of_groups([f"x{i}" for i in range(5000)], 1), max_nodes=21))
    plt.close()
    assert "any of (4,980 not shown)" in drawn
    assert sum(word.startswith("x") for word in drawn) == 20


def test_the_chances_and_costs_of_the_branches_are_those_worked_out_by_hand():
    p = {"a": 0.2, "b": 0.75}
    strategy = bp.optimize(bp.Structure("a & b", costs={"a": 1, "b": 10}), p)
    drawn = words(bp.plot_strategy(strategy, p, figure=Figure()))
    assert drawn[1].startswith("Expected cost 3 per item")
    assert drawn[2:] == [
        *["a", "cost 1"],
        *["pass 20%", "b", "cost 10"],
        *["fail 80%", "fails", "80% of items, total cost 1"],
        *["pass 75%", "holds", "15% of items, total cost 11"],
        *["fail 25%", "fails", "5% of items, total cost 11"],
    ]


def test_without_rates_no_chance_is_made_up():
    figure = bp.plot_strategy(written_order(bp.examples.hepatitis()), figure=Figure())
    assert not re.search("%|Expected", " ".join(words(figure)))


@pytest.mark.parametrize("size", [1, 10])
def test_fifty_long_names_stay_legible_and_fit_a_page(size):
    structure, p = any_of_groups(LONG, size), dict.fromkeys(LONG, 0.3)
    rule = bp.plot_structure(structure, figure=Figure())
    assert len({word for word in words(rule) if word.startswith("tests")}) == 50
    for figure in [rule, bp.plot_strategy(written_order(structure), p, figure=Figure())]:
        assert_legible(figure)
        assert figure.get_figwidth() < 14


def test_names_stay_text_even_where_tex_is_switched_on():
    structure = any_of_groups(AWKWARD, 2)
    with mpl.rc_context({"text.usetex": True}):
        for plot in [bp.plot_structure, bp.plot_strategy]:
            assert set(AWKWARD) <= set(words(plot(written_order(structure), figure=Figure())))


@pytest.mark.parametrize("plot", [bp.plot_structure, bp.plot_strategy])
def test_the_wrong_kind_of_thing_is_refused(plot):
    with pytest.raises(bp.BayesPAOError, match="dict; give"):
        plot({})


def test_axes_given_as_the_figure_are_refused_and_left_as_they_were():
    ax = Figure().subplots()
    ax.plot([1, 2])
    with pytest.raises(bp.BayesPAOError, match="whole matplotlib Figure"):
        bp.plot_structure(bp.examples.hepatitis(), figure=ax)
    assert ax.lines
