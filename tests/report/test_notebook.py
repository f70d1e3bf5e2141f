"""What Jupyter shows for a result."""

from xml.etree import ElementTree

import pytest

import bayespao as bp
from tests.report.drawn import AWKWARD
from tests.report.plans import awkward_plan

RESULTS = {
    "plan": lambda plan: plan,
    "structure": lambda plan: plan.structure,
    "strategy": lambda plan: plan.strategy,
    "resolution": lambda plan: plan.strategy.run(dict.fromkeys(AWKWARD, False)),
    "mixture": lambda plan: plan.population.mixture,
    "search": lambda _: bp.bhs(AWKWARD[0], lambda _: [], lambda _: 0, lambda _: True),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_is_a_table_in_which_names_stay_text(kind):
    table = ElementTree.fromstring(RESULTS[kind](awkward_plan())._repr_html_())
    assert {part.tag for part in table.iter()} == {"table", "caption", "tr", "th", "td", "code"}
    assert any(AWKWARD[0] in cell.text for cell in table.iter("code"))
