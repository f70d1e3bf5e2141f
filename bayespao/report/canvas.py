"""What every picture shares: its figure, its colours, and users' text kept as text.

Colours and sizes come from matplotlib's current style, so ``arviz.style.use`` restyles them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Options for any text that holds a user's words, so that ``$x$`` is not read as mathematics."""


def new_figure(figure: Figure | None, width: float, height: float) -> Figure:
    """Return the caller's figure, or a new pyplot one, cleared and sized.

    The size is in inches at a 10-point font, and grows with the style's font.
    """
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    elif not isinstance(figure, Figure):
        raise BayesPAOError(f"figure is {figure!r:.80}; give a whole matplotlib Figure, or None.")
    scale = mpl.rcParams["font.size"] / 10
    figure.clear()
    figure.set_size_inches(width * scale, height * scale)
    figure.set_layout_engine("constrained")
    return figure


def ink(strength: float = 1.0, colour: str | None = None) -> str:
    """Return `colour`, or the style's text colour, faded toward the background.

    Unlike a fixed grey, this reads on dark styles too.
    """
    front = np.array(to_rgb(colour or mpl.rcParams["text.color"]))
    back = np.array(to_rgb(mpl.rcParams["figure.facecolor"]))
    return to_hex(tuple(back + strength * (front - back)))


def short_labels(names: Iterable[object], width: int = 26) -> list[str]:
    """Return a one-line label of at most `width` characters for each name.

    Names that differ get labels that differ, and that show where they differ if there is room.

    >>> short_labels(["ok", "suite/payments/eu/test_refund", "suite/payments/us/test_refund"], 16)
    ['ok', 'sui…eu/test_ref…', 'sui…us/test_ref…']
    """
    texts = [str(name) for name in names]
    visible = {text: _visible(text) for text in texts}
    alike = defaultdict(list)
    for text, shown in visible.items():
        alike[_without_middle(shown, width)].append(text)
    labels = {}
    for label, group in alike.items():
        shared = _shared_start([visible[text] for text in group])
        for text in group:
            whole = len(group) == 1 or len(visible[text]) <= width
            labels[text] = label if whole else _from_difference(visible[text], shared, width)
    uses = Counter(labels.values())
    for number, (text, label) in enumerate(labels.items(), 1):
        if uses[label] > 1:
            labels[text] = f"{label[: width - len(str(number)) - 2]} #{number}"
    return [labels[text] for text in texts]


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _without_middle(text: str, width: int) -> str:
    head = (width - 1) // 2
    return text if len(text) <= width else f"{text[:head]}…{text[head + 1 - width :]}"


def _shared_start(texts: Sequence[str]) -> int:
    columns = zip(*texts, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def _from_difference(text: str, shared: int, width: int) -> str:
    head = width // 5
    start = shared  # Step back to the start of the word that differs.
    while start > max(head, shared - width // 3) and re.match(r"\w", text[start - 1]):
        start -= 1
    label = f"{text[:head]}…{text[start:]}"
    return label if len(label) <= width else f"{label[: width - 1]}…"


def children_of(parents: Sequence[int]) -> list[list[int]]:
    """Return each node's children, and last (at -1) the roots."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        children[parent].append(node)
    return children


def tree_rows(parents: Sequence[int]) -> NDArray[np.float64]:
    """Place a tree across its depth: leaves one apart, and each parent midway between its children.

    `parents[i]` is the parent of node i and comes before it; a root's is -1.

    >>> tree_rows([-1, 0, 0, 1, 1]).tolist()
    [1.25, 0.5, 2.0, 0.0, 1.0]
    """
    children = children_of(parents)
    rows, leaves, stack = np.zeros(len(parents)), 0, children[-1][::-1]
    while stack:
        node = stack.pop()
        stack += reversed(children[node])
        if not children[node]:
            rows[node], leaves = leaves, leaves + 1
    for node in reversed(range(len(parents))):
        if children[node]:
            rows[node] = (rows[children[node][0]] + rows[children[node][-1]]) / 2
    return rows
