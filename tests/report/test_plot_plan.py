import arviz_plots  # noqa: F401  (registers the styles)
import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import bayespao as bp
from tests.report.drawn import AWKWARD, assert_legible, words
from tests.report.plans import awkward_plan, hepatitis_plan, long_plan, two_kinds_of_item

PLOTS = [bp.plot_structure, bp.plot_strategy, bp.plot_cost, bp.plot_bound, bp.plot_dependence]


def test_the_histograms_hold_every_draw_around_its_mean():
    plan = hepatitis_plan()
    posterior = plan.idata["posterior"]
    costs, regrets = bp.plot_cost(plan, figure=Figure()).axes
    expected = [plan.written_order_cost, plan.expected_cost, float(posterior["regret"].mean())]
    for steps, mean in zip([*costs.patches, *regrets.patches], expected, strict=True):
        counts, edges, _ = steps.get_data()
        assert counts.sum() == posterior["regret"].size
        assert np.average(edges[1:], weights=counts) == pytest.approx(mean, abs=np.diff(edges)[0])
    assert [line.get_xdata()[0] for line in regrets.lines] == [plan.epsilon, plan.regret_bound]


def test_the_bound_ends_at_the_plans_and_the_papers_line_at_equation_1():
    structure, p = bp.examples.hepatitis(), {f"e{i}": 0.1 * i + 0.2 for i in range(1, 7)}
    log = bp.simulate(structure, p, 3000, random_seed=0)
    plan = bp.pao(structure, log, epsilon=1, progressbar=False)
    ours, papers, _ = bp.plot_bound(plan, figure=Figure()).axes[0].lines
    assert len(ours.get_xydata()) > 2
    assert ours.get_xydata()[-1].tolist() == [plan.n_items, plan.regret_bound]
    assert papers.get_xydata()[-1].tolist() == [39461, 1]


def test_the_logs_correlations_are_those_of_pandas_and_the_models_mirror_them():
    plan = awkward_plan()
    drawn = bp.plot_dependence(plan, figure=Figure()).axes[0].images[0].get_array().filled(np.nan)
    truth = two_kinds_of_item(plan.structure, 200).astype(float).corr().to_numpy()
    below = np.tril_indices(len(truth), -1)
    np.testing.assert_allclose(drawn[below], truth[below], atol=1e-9)
    np.testing.assert_allclose(drawn.T[below], truth[below], atol=0.15)


def test_fifty_long_names_stay_legible():
    figure = bp.plot_dependence(long_plan(), figure=Figure())
    assert_legible(figure)
    assert len({word for word in words(figure) if word.startswith("tests")}) == 50


def test_names_stay_text():
    assert set(AWKWARD) <= set(words(bp.plot_dependence(awkward_plan(), figure=Figure())))


@pytest.mark.parametrize("style", ["arviz-variat", "arviz-darkgrid"])
@pytest.mark.parametrize("plot", PLOTS)
def test_a_style_of_arviz_colours_every_picture_and_leaves_it_legible(plot, style):
    with matplotlib.style.context(style):
        figure = plot(hepatitis_plan(), figure=Figure())
        assert_legible(figure)
        ax = figure.axes[0]
        used = [x.get_color() for x in ax.lines] + [x.get_edgecolor() for x in ax.patches]
        used += [x.get_facecolor() for x in ax.patches] + [x.cmap(1.0) for x in ax.images]
        assert to_hex("C0") in map(to_hex, used)
        assert to_hex("C0") != to_hex(mpl.rcParamsDefault["axes.prop_cycle"].by_key()["color"][0])


@pytest.mark.parametrize(
    ("rule", "cost", "rows"), [("a & b", 1, 0), ("a | b", 0, 20), ("a | ~a | b", 1e-9, 20)]
)
def test_plans_with_nothing_to_show_still_draw(rule, cost, rows):
    structure = bp.Structure(rule, costs={"a": cost, "b": cost})
    log = pd.DataFrame(True, index=range(rows), columns=["a", "b"])
    plan = bp.fit(structure, log, progressbar=False)
    for plot in PLOTS:
        assert not any("nan" in word for word in words(plot(plan, figure=Figure())))


@pytest.mark.parametrize("plot", PLOTS[2:])
def test_what_is_no_plan_is_refused(plot):
    with pytest.raises(bp.BayesPAOError, match="Structure; give a plan"):
        plot(bp.examples.hepatitis())
