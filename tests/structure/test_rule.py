"""The rule language: what it means, and what it refuses."""

import itertools

import pytest
import sympy

import bayespao as bp
from bayespao.structure.rule import MAX_CHARACTERS, MAX_NESTING, quote

COSTS = dict.fromkeys("abc", 1)


def truth_table(rule, costs=COSTS):
    structure, rows = bp.Structure(rule, costs), itertools.product([False, True], repeat=len(costs))
    return {row: structure.result(tuple(zip(costs, row, strict=True))) for row in rows}


@pytest.mark.parametrize(
    ("rule", "meaning"),
    [
        ("a | b & c", lambda a, b, c: a or (b and c)),
        ("a | b ^ c", lambda a, b, c: a or b != c),
        ("a ^ b & c", lambda a, b, c: a != (b and c)),
        ("not a and b or c", lambda a, b, c: (not a and b) or c),
        ("~~a & ~(b | c)", lambda a, b, c: a and not (b or c)),
        ("a & b + c >= 2", lambda a, b, c: a and b and c),
        ("~a + b >= 2 | c", lambda a, b, c: (not a and b) or c),
        ("0.1*a + 0.7*b >= 0.8", lambda a, b, c: a and b),
        ("10*a + 5.3*b - 0.8*c >= 15", lambda a, b, c: a and b and not c),
        ("a + b + c == 2", lambda a, b, c: a + b + c == 2),
        ("a + b != c", lambda a, b, c: a + b != c),
        ("2*(a + b) < 3*c", lambda a, b, c: 2 * (a + b) < 3 * c),
        ("-a - b <= -1 & c*2 > 1", lambda a, b, c: (a or b) and c),
        ("1e-30*a + 1e30*b > 1e30", lambda a, b, c: a and b),
        ("atleast(2, a, a, b & c)", lambda a, b, c: a),
        ("atleast(0, a)", lambda a, b, c: True),
        ("a\n\t& atleast (1,\n b, c)", lambda a, b, c: a and (b or c)),
    ],
)
def test_meaning(rule, meaning):
    assert all(verdict == meaning(*row) for row, verdict in truth_table(rule).items())


@pytest.mark.parametrize("name", ["unit tests", "a|b", "or", "3d", "tick`tock", "café", "f(x)"])
def test_any_name_can_be_quoted(name):
    assert truth_table(f"~{quote(name)}", {name: 1}) == {(False,): True, (True,): False}


@pytest.mark.parametrize("name", ["cafe\u0301", "परीक्षा", "检查", "android", "order"])
def test_a_word_of_any_script_needs_no_quotes(name):
    assert truth_table(f"~{name}", {name: 1}) == {(False,): True, (True,): False}


def test_sympy_booleans_mean_what_they_do_in_sympy():
    a, b, c = symbols = sympy.symbols("a b c")
    for rule in [(a | ~b) & c, a ^ b ^ c, a >> b, sympy.ITE(a, b, c), sympy.Equivalent(a, b)]:
        for row, verdict in truth_table(rule).items():
            assert verdict == bool(rule.subs(dict(zip(symbols, row, strict=True))))
    assert truth_table(0.1 * a + 0.7 * b >= 0.8) == truth_table("a & b")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("a & bb", r"character 5.*'bb' is not an experiment \(did you mean 'b'\?\)"),
        ("a &", "ends where a name should follow"),
        ("", "ends where a name should follow"),
        ("a b", "character 3.*expected an operator"),
        ("(a | b", "character 1.*never closed"),
        ("a | b)", "character 6.*closes nothing"),
        ("a, b", "comma belongs only in atleast"),
        ("a + b", "needs a comparison"),
        ("a * b >= 1", "use & to join two names"),
        ("0 < a + b < 2", "do not chain"),
        ("atleast(3, a, b)", "whole k from 0 to 2"),
        ("atleast(1.5, a, b)", "whole k"),
        ("a && b", "write &"),
        ("a OR b", "lower-case or"),
        ("!a", "write ~"),
        ("a & unit-tests", "as `unit-tests`"),
        ("a & py3.12", "as `py3.12`"),
        ("a & smoke test", "as `smoke test`"),
        ("__import__('os')", "not an experiment"),
        (None, "give it as text"),
        (sympy.Symbol("a") + 1, "is not a rule"),
    ],
)
def test_a_malformed_rule_is_pointed_at(rule, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        bp.Structure(rule, COSTS | dict.fromkeys(["unit-tests", "py3.12", "smoke test"], 1))


def test_limits_of_size_and_nesting():
    deepest = "a & (b | (" * (MAX_NESTING // 2) + "c" + "))" * (MAX_NESTING // 2)
    assert truth_table(deepest) == truth_table("a & (b | c)")
    for rule in (f"({deepest})", "(" * 100_000 + "a", "a" + " " * MAX_CHARACTERS):
        with pytest.raises(bp.TooLargeError, match="limit"):
            bp.Structure(rule, COSTS)
