"""Small structures to try things on."""

from bayespao.structure.structure import Structure


def hepatitis() -> Structure:
    """Return the diagnosis of hepatitis in Figure 1 of Greiner and Orponen (1995).

    Drawing blood (``e1``) allows two serum tests (``e3``, ``e4``), either of which confirms the
    disease. A liver biopsy (``e2``) allows two tests (``e5``, ``e6``) that confirm it together.

    Examples
    --------
    >>> hepatitis().total_cost
    10.0
    """
    return Structure(
        "e1 & (e3 | e4) | e2 & e5 & e6",
        costs={"e1": 1, "e2": 2, "e3": 2, "e4": 1, "e5": 3, "e6": 1},
        requires={"e3": "e1", "e4": "e1", "e5": "e2", "e6": "e2"},
    )


def eight_tests() -> Structure:
    """Return an and-or tree of eight experiments, three levels deep, with no preconditions.

    Examples
    --------
    >>> eight_tests().rule
    '(a | b) & (c | d | e) | f & (g | h)'
    """
    return Structure(
        "(a | b) & (c | d | e) | f & (g | h)",
        costs={"a": 1, "b": 3, "c": 2, "d": 5, "e": 1, "f": 4, "g": 2, "h": 2},
    )
