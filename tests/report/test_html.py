"""The report as its reader meets it: a local file in a browser, with no network."""

import base64
from itertools import count
from xml.etree import ElementTree

import pandas as pd
import pytest
import xarray as xr

import bayespao as bp
from tests.decision_structures import Fatigue
from tests.report.drawn import AWKWARD
from tests.report.plans import awkward_plan, hepatitis_plan


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    written = {}

    def address(result):
        if result not in written:
            bp.write_report(result, path := tmp_path_factory.mktemp("report") / "report.html")
            written[result] = path
        return written[result].as_uri()

    return address


def said(page, selector):
    return " ".join(page.inner_text(selector).split())


def picture_texts(page):
    """Return the texts of each picture, having checked that the browser could draw it."""
    images = page.eval_on_selector_all("img", "all => all.map(x => [x.naturalWidth, x.src])")
    assert all(width > 0 for width, _ in images)
    drawings = (ElementTree.fromstring(base64.b64decode(x.split(",")[1])) for _, x in images)
    return [{text.text for text in drawing.iterfind(".//{*}text")} for drawing in drawings]


def test_a_certified_plan_says_what_to_do_and_how_sure_that_is(page, address):
    plan = hepatitis_plan()
    page.goto(address(plan))
    assert said(page, "#advice") == "Run e1 first. If it passes, run e4. If it fails, run e2."
    assert float(said(page, "#cost")) == pytest.approx(plan.expected_cost, abs=0.005)
    assert said(page, "#saving") == f"{plan.saving / plan.written_order_cost:.0%} less"
    assert said(page, "#status").startswith("Certified. With 95% confidence")
    assert len(picture_texts(page)) == 5
    assert page.locator("#alarm").count() == 0
    page.click("summary")
    assert page.locator(".checks li:visible").count() == len(bp.diagnose(plan))


def test_a_reader_steps_through_an_item_and_takes_a_step_back(page, address):
    page.goto(address(hepatitis_plan()))
    page.click("text=It passed")
    page.click("text=It failed")
    assert said(page, "#stepper").startswith("Run e3 It costs 2. Spent so far: 2.")
    page.click("#back")
    page.press("#passed", "Enter")
    assert said(page, "#stepper").startswith("Stop. The rule holds. Total cost 2.")
    assert page.locator("#trail li").all_inner_texts() == ["e1 passed", "e4 passed"]


def test_an_uncertified_plan_says_so_and_gives_the_reason(page, address):
    plan = awkward_plan()
    page.goto(address(plan))
    assert said(page, "#status").startswith("Not certified.")
    assert plan.reason in said(page, "#status")
    assert "Short of a guarantee" in said(page, "#belief")


def test_names_stay_text_in_the_page_its_script_and_its_pictures(page, address):
    plan = awkward_plan()
    page.goto(address(plan))
    assert page.locator("b").count() == 0
    assert page.locator("#experiments td code").all_inner_texts() == AWKWARD
    assert page.inner_text("#prompt code") == plan.strategy.next({})
    assert sum(set(AWKWARD) <= texts for texts in picture_texts(page)) == 3


def test_a_failed_check_shows_with_its_remedy_without_a_click(page, address):
    structure = bp.Structure("a & b", costs={"a": 1, "b": 1})
    drifting = pd.DataFrame({"a": [True] * 100 + [False] * 100, "b": [True, False] * 100})
    plan = bp.fit(structure, drifting, progressbar=False)
    page.goto(address(plan))
    shown = page.locator(".checks li:visible").all_inner_texts()
    assert shown[0].startswith("Problem")
    assert "may be off" in said(page, "#alarm")
    assert bp.diagnose(plan).loc["drift", "remedy"] in " ".join(shown)


def test_the_page_fits_a_phone(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(address(awkward_plan()))
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_plan_from_a_posterior_alone_claims_no_guarantee(page, address):
    draws = xr.DataArray([[[0.9, 0.2], [0.7, 0.4]]], dims=("chain", "draw", "experiment"))
    page.goto(address(bp.decide(bp.Structure("a & b", costs={"a": 9, "b": 1}), draws)))
    assert said(page, "#advice").startswith("Run b first.")
    assert said(page, "#status").startswith("Not certified. This is the best plan found, but")


def test_a_structure_that_is_code_is_stepped_through_at_its_own_prices(page, address):
    items = ({"a": i % 2 == 0, "b": i % 3 == 0, "c": i % 5 == 0} for i in count())
    page.goto(address(bp.pao(Fatigue(), items, epsilon=30, method="paper", progressbar=False)))
    assert said(page, "#stepper").startswith("Run a It costs 2 or 1.")


def test_a_noisy_search_shows_its_path_and_its_doubt(page, address):
    tree = bp.examples.random_tree(5, random_seed=1)
    result = bp.bhs(*tree.problem, noise=tree.noise, random_seed=0)
    page.goto(address(result))
    assert page.locator("#path code").all_inner_texts() == [*map(str, result.path)]
    assert "no proof" in said(page, "#status")
    assert len(picture_texts(page)) == 2


@pytest.mark.parametrize(
    ("goal", "limit", "advice"),
    [(AWKWARD[-1], None, "in 4 steps"), (None, None, "No path leads"), (None, 2, "stopped before")],
)
def test_each_ending_of_a_search_is_put_in_words(page, address, goal, limit, advice):
    roads = {here: [(there, 1)] for here, there in zip(AWKWARD, AWKWARD[1:] * 2, strict=False)}
    result = bp.bhs(AWKWARD[0], roads.get, lambda _: 0, lambda x: x == goal, max_expansions=limit)
    page.goto(address(result))
    assert advice in said(page, "#advice")
    assert page.locator("#path code").all_inner_texts() == (result.path or [])
    assert page.locator("b").count() == 0


def test_arguments_in_the_wrong_order_are_refused():
    with pytest.raises(bp.BayesPAOError, match=r"str; call bp.write_report\(result, path\)"):
        bp.write_report("report.html", hepatitis_plan())
