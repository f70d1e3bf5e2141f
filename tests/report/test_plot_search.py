import numpy as np
import pytest
from matplotlib.figure import Figure

import bayespao as bp
from tests.report.drawn import AWKWARD, LONG, assert_legible, words
from tests.search import problems


def test_the_solution_is_drawn_a_step_at_a_time_to_its_cost():
    result = problems.roads(0, noise=0.1).search()
    figure = bp.plot_search(result, figure=Figure())
    (line,) = (line for line in figure.axes[0].lines if line.get_label() == "solution")
    assert line.get_xdata().tolist() == list(range(len(result.path)))
    assert line.get_ydata()[-1] == pytest.approx(result.cost)
    assert_legible(figure)


def test_many_siblings_with_awkward_names_stay_legible_text():
    children = [*AWKWARD, *LONG[:45]]
    estimates = dict(zip(["$start$", *children], np.linspace(1, 9, 51), strict=True))
    result = bp.bhs(
        "$start$", lambda _: [(x, 1) for x in children], estimates.get, lambda _: False, noise=2
    )
    figure = bp.plot_shrinkage(result, figure=Figure())
    assert {*AWKWARD, "Children of $start$"} <= set(words(figure))
    assert_legible(figure)


def test_shrinkage_is_drawn_where_it_was_computed():
    fit = bp.shrink([3.0, np.inf, 1.0, 8.0], 2)
    raw, shrunk = bp.plot_shrinkage(fit, figure=Figure()).axes[0].lines
    assert raw.get_xdata().tolist() == [1, 3, 8]
    assert shrunk.get_xdata().tolist() == fit.mean[[2, 0, 3]].tolist()


@pytest.mark.parametrize("plot", [bp.plot_search, bp.plot_shrinkage])
def test_a_search_of_one_node_is_drawn_and_other_things_are_refused(plot):
    for reached in (True, False):
        result = bp.bhs(0, lambda _: [], lambda _: 1, lambda _, reached=reached: reached, noise=1)
        assert_legible(plot(result, figure=Figure()))
    with pytest.raises(bp.BayesPAOError, match="Cannot draw a str"):
        plot("result")
