"""Reading a figure back, as its viewer would."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import bayespao as bp
from bayespao.structure.rule import quote

AWKWARD = ["<b>$x$", r"$\frac{$", "</script>", "_a/b \"c\" 'd' &amp;", "{{ 7 * 7 }}"]
LONG = [f"tests/integration/region_{i}/test_payment_gateway.py" for i in range(50)]


def any_of_groups(names, size):
    groups = (names[i : i + size] for i in range(0, len(names), size))
    rule = " | ".join(" & ".join(map(quote, group)) for group in groups)
    return bp.Structure(rule, costs={name: 1 + i % 7 for i, name in enumerate(names)})


def shown_texts(figure):
    """Return each text that is really drawn, with its extent."""
    canvas, drawn = FigureCanvasAgg(figure), {}
    canvas.draw()  # Settles the layout and the ticks.
    for text in figure.findobj(Text):
        text.draw = lambda renderer, text=text: drawn.setdefault(text)
    canvas.draw()
    for text in figure.findobj(Text):
        del text.draw
    return [(x, x.get_window_extent()) for x in drawn if x.get_visible() and x.get_text()]


def words(figure):
    return [text.get_text() for text, _ in shown_texts(figure)]


def assert_legible(figure):
    """No text is tiny, off the figure, or on top of another."""
    texts, page = shown_texts(figure), figure.bbox.padded(1)
    for text, extent in texts:
        assert text.get_size() >= 7, text
        assert page.contains(*extent.min), text
        assert page.contains(*extent.max), text
    for (one, here), (other, there) in combinations(texts, 2):
        assert not here.padded(-1).overlaps(there.padded(-1)), (one, other)
