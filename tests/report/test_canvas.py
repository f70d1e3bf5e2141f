from hypothesis import given
from hypothesis import strategies as st

from bayespao.report.canvas import short_labels, tree_rows

PARTS = st.sampled_from(["tests/integration/", "a", "b", "_payment_gateway_", "\n", "\\n", "…"])


@given(st.lists(st.lists(PARTS, max_size=7).map("".join), max_size=30), st.integers(10, 40))
def test_labels_are_short_on_one_line_and_as_distinct_as_the_names(names, width):
    labels = short_labels(names, width)
    assert all(len(label) <= width and label.isprintable() for label in labels)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))


def test_labels_show_where_long_names_differ():
    names = [f"tests/integration/region_{i}/test_payment_gateway.py" for i in range(50)]
    assert all(f"region_{i}/test" in label for i, label in enumerate(short_labels(names)))


def test_a_chain_deeper_than_the_recursion_limit_is_placed():
    assert not tree_rows(range(-1, 5000)).any()
