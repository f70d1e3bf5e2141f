"""The rule language: text is parsed into gates, without recursion, and never run as code."""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, NoReturn

from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.structure.circuit import Builder

MAX_CHARACTERS = 5_000_000
MAX_NESTING = 1_000

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?(?![\w.]))
      | (?P<sign>(?!&&|\|\|)(?:atleast\s*\(|[<>=!]=|[-+*&|^~<>(),]|(?:and|or|not)\b))
      | (?P<name>[^\W\d](?:\w|[^\x00-\x7f\s∧∨¬≥≤])*+|`(?:[^`]|``)++`)  # \w lacks combining marks
      | (?P<stray>&&|\|\||\S)""",
    re.VERBOSE,
)
_WORDS = {"and": "&", "or": "|", "not": "~"}
_FOREIGN = {  # what other languages write, and the remedy
    **dict.fromkeys(["&&", "and", "∧"], "write & or a lower-case and"),
    **dict.fromkeys(["||", "or", "∨"], "write | or a lower-case or"),
    **dict.fromkeys(["!", "not", "¬"], "write ~ or a lower-case not"),
    **dict.fromkeys(["atleast", "at_least"], "write atleast(k, ...)"),
    **{"xor": "write ^", "=": "write ==", "≥": "write >=", "≤": "write <="},
}
_COMPARISONS = (">=", ">", "<=", "<", "==", "!=")
_BINDING = {"|": 1, "^": 2, "&": 3, **dict.fromkeys(_COMPARISONS, 4), "+": 5, "-": 5, "*": 6}
_PREFIX = 7


class Token(NamedTuple):
    """A piece of a rule, and where it starts."""

    kind: str
    text: str
    start: int


def quote(name: str) -> str:
    """Return `name` as a rule spells it: in backticks unless it is a plain word."""
    match = _TOKEN.fullmatch(name)
    plain = match and match.lastgroup == "name" and "`" not in name
    return name if plain else "`" + name.replace("`", "``") + "`"


def unknown_name(name: object, experiments: Iterable[str]) -> str:
    """Say that `name` is no experiment, and which one may have been meant."""
    close = difflib.get_close_matches(str(name), experiments, n=1)
    return f"{name!r} is not an experiment" + (f" (did you mean {close[0]!r}?)" if close else "")


class Rule:
    """The text of a rule over some experiments, as tokens. `where` says in errors which it is."""

    def __init__(self, text: str, experiments: Collection[str], where: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TooLargeError(
                f"{where} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        self.text, self.experiments, self.where = text, experiments, where
        self.tokens = [self._token(match) for match in _TOKEN.finditer(text)]
        self.names = dict.fromkeys(token.text for token in self.tokens if token.kind == "name")

    def _token(self, match: re.Match[str]) -> Token:
        kind, text = str(match.lastgroup), match.group()
        if kind == "stray":
            remedy = _FOREIGN.get(text.lower(), "put an unusual name in backticks")
            self.fail(match.start(), f"{text!r} has no meaning; {remedy}")
        if kind == "sign":
            text = "atleast(" if text.startswith("atleast") else _WORDS.get(text, text)
        elif text[0] == "`":
            text = text[1:-1].replace("``", "`")
        if kind == "name" and text not in self.experiments:
            remedy = _FOREIGN.get(text.lower(), "give it a cost")
            self.fail(match.start(), f"{unknown_name(text, self.experiments)}; {remedy}")
        return Token(kind, text, match.start())

    def fail(self, at: int, problem: str, error: type[BayesPAOError] = BayesPAOError) -> NoReturn:
        """Raise an error that points at a character of the rule."""
        for name in self.experiments:
            start = self.text.find(name, max(0, at + 1 - len(name)), at + len(name))
            if start >= 0 and quote(name) != name and self.text[start - 1 : start] != "`":
                problem = f"write the name {name!r} in backticks, as {quote(name)}"
        near = " ".join(self.text[max(0, at - 20) : at + 20].split())
        raise error(f"In {self.where}, at character {at + 1}, near {near!r}: {problem}.")

    def build(self, builder: Builder, literals: Mapping[str, int]) -> int:
        """Add the rule's gates to `builder`, given each name's literal, and return its own."""
        return _Parser(self, builder, literals).parse()


@dataclass
class _Chain:
    """Operands joined by one of ``& | ^``. It stays open, so that a long chain is one gate."""

    operator: str
    literals: list[int]


@dataclass
class _Sum:
    """A constant plus weighted literals."""

    constant: Fraction | int = 0
    terms: list[tuple[int, Fraction | int]] = field(default_factory=list)

    def times(self, factor: Fraction | int) -> "_Sum":
        return _Sum(self.constant * factor, [(x, weight * factor) for x, weight in self.terms])


type _Value = int | _Chain | _Sum


class _Parser:
    """Dijkstra's shunting yard. Brackets wait among the operators, with binding 0."""

    def __init__(self, rule: Rule, builder: Builder, literals: Mapping[str, int]) -> None:
        self.rule, self.builder, self.literals = rule, builder, literals
        self.values: list[_Value] = []
        self.waiting: list[tuple[int, Token]] = []
        self.brackets: list[int] = []  # how many values stood before each open bracket

    def parse(self) -> int:
        wants_operand = True
        for token in self.rule.tokens:
            wants_operand = self.operand(token) if wants_operand else self.operator(token)
        end = Token("end", "", len(self.rule.text))
        if wants_operand:
            self.rule.fail(end.start, "it ends where a name should follow")
        self.reduce(1)
        if self.waiting:
            self.rule.fail(self.waiting[-1][1].start, "this bracket is never closed")
        return self.literal(self.values[0], end)

    def operand(self, token: Token) -> bool:
        if token.kind == "name":
            self.values.append(self.literals[token.text])
        elif token.kind == "number":
            self.values.append(_Sum(Fraction(token.text)))
        elif token.text in ("~", "-", "+"):
            self.waiting.append((_PREFIX, token))
        elif token.text in ("(", "atleast("):
            self.waiting.append((0, token))
            self.brackets.append(len(self.values))
            if len(self.brackets) > MAX_NESTING:
                problem = f"brackets are nested past the limit of {MAX_NESTING:,}"
                self.rule.fail(token.start, problem, TooLargeError)
        else:
            self.rule.fail(token.start, f"expected a name, not {token.text!r}")
        return token.kind == "sign"

    def operator(self, token: Token) -> bool:
        if token.kind != "sign" or token.text not in (*_BINDING, ",", ")"):
            self.rule.fail(token.start, f"expected an operator such as & or |, not {token.text!r}")
        if token.text in _BINDING:
            binding = _BINDING[token.text]
            self.reduce(binding + (token.text in _COMPARISONS))
            if self.waiting and self.waiting[-1][0] == binding:
                self.rule.fail(token.start, "comparisons do not chain; join two of them with &")
            self.waiting.append((binding, token))
            return True
        self.reduce(1)
        if token.text == ",":
            if not self.waiting or self.waiting[-1][1].text != "atleast(":
                self.rule.fail(token.start, "a comma belongs only in atleast(k, ...)")
            return True
        if not self.waiting:
            self.rule.fail(token.start, "this bracket closes nothing")
        (_, bracket), first = self.waiting.pop(), self.brackets.pop()
        if bracket.text == "atleast(":
            self.values[first:] = [self.at_least(self.values[first:], bracket)]
        return False

    def reduce(self, binding: int) -> None:
        """Apply the waiting operators that bind at least this tightly."""
        while self.waiting and self.waiting[-1][0] >= binding:
            strength, token = self.waiting.pop()
            right = self.values.pop()
            if strength == _PREFIX and token.text == "~":
                self.values.append(self.literal(right, token) ^ 1)
            elif strength == _PREFIX:
                self.values.append(self.sum(right, token).times(-1 if token.text == "-" else 1))
            elif token.text in "&|^":
                chain = self.chain(self.values.pop(), token)
                chain.literals += self.chain(right, token).literals
                self.values.append(chain)
            else:
                left = self.sum(self.values.pop(), token)
                self.values.append(self.arithmetic(left, self.sum(right, token), token))

    def arithmetic(self, left: _Sum, right: _Sum, token: Token) -> _Value:
        if token.text == "*":
            if left.terms and right.terms:
                self.rule.fail(token.start, "* takes a number and a name; use & to join two names")
            return left.times(right.constant) if left.terms else right.times(left.constant)
        right = right if token.text == "+" else right.times(-1)
        left.constant += right.constant
        left.terms += right.terms
        return left if token.text in "+-" else self.compare(left, token.text)

    def compare(self, total: _Sum, comparison: str) -> int:
        """Return the literal for `total` against zero, in whole numbers so that it is exact."""
        unit = math.lcm(total.constant.denominator, *(w.denominator for _, w in total.terms))
        terms = [(literal, int(weight * unit)) for literal, weight in total.terms]
        bound = int(-total.constant * unit)
        if comparison in ("==", "!="):
            reached, passed = (self.builder.at_least(bound + more, terms) for more in (0, 1))
            return self.builder.all_of([reached, passed ^ 1]) ^ (comparison == "!=")
        reached = self.builder.at_least(bound + (comparison in (">", "<=")), terms)
        return reached ^ (comparison[0] == "<")

    def at_least(self, arguments: list[_Value], token: Token) -> int:
        k, *operands = arguments
        if not isinstance(k, _Sum) or k.terms or k.constant not in range(len(operands) + 1):
            problem = f"atleast(k, ...) needs a whole k from 0 to {len(operands)}, its operands"
            self.rule.fail(token.start, problem)
        terms = [(self.literal(operand, token), 1) for operand in operands]
        return self.builder.at_least(int(k.constant), terms)

    def chain(self, value: _Value, token: Token) -> _Chain:
        if isinstance(value, _Chain) and value.operator == token.text:
            return value
        return _Chain(token.text, [self.literal(value, token)])

    def sum(self, value: _Value, token: Token) -> _Sum:
        return value if isinstance(value, _Sum) else _Sum(0, [(self.literal(value, token), 1)])

    def literal(self, value: _Value, token: Token) -> int:
        if isinstance(value, _Sum):
            self.rule.fail(token.start, "a number or sum needs a comparison, as in a + b >= 2")
        if isinstance(value, _Chain):
            join = {"&": self.builder.all_of, "|": self.builder.any_of, "^": self.builder.odd_of}
            return join[value.operator](value.literals)
        return value
