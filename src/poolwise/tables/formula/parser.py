"""Model formulas. A formula can name columns and a fixed list of transforms; nothing in it is ever run.

result ~ region + log(rain) + `trap type`:x + a * b - 1
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Floats

ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
TRANSFORMS = (*ELEMENTWISE, "center", "scale", "I", "C", "factor")
_MOST_TERMS = 200
_LONGEST = 2000
# Each bracket deepens the parser's recursion.
_MOST_BRACKETS = 100
_TOKEN = re.compile(r"""\s*(`[^`]+`|'[^']*'|"[^"]*"|[\w.]+|\*\*|\S)""")


@dataclass(frozen=True)
class Variable:
    """A column, perhaps transformed. `argument` is the power of I(x^2), or the baseline of C(x, 'level')."""

    column: str
    transform: str | None = None
    argument: str | None = None

    def __str__(self) -> str:
        if self.transform == "I":
            return f"I({self.column}^{self.argument})"
        return self.column if self.transform in (None, "C") else f"{self.transform}({self.column})"


Term = tuple[Variable, ...]
"""A product of variables. The empty one is the intercept."""


@dataclass(frozen=True)
class Formula:
    text: str
    response: str | None
    terms: tuple[Term, ...]

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.findall(text)[::-1]

    def fail(self, expected: str) -> NoReturn:
        found = quoted(self._tokens[-1]) if self._tokens else "its end"
        raise InputError(
            f"The formula has {found} where {expected} should be.",
            "formula",
            'Write it like "result ~ region + log(rain)", with `backticks` around unusual names; it may use + - : * '
            f"and {', '.join(TRANSFORMS)}. For a random intercept, use {mention('cluster')}.",
        )

    def takes(self, *tokens: str) -> str | None:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in tokens else None

    def expect(self, *tokens: str) -> None:
        if not self.takes(*tokens):
            self.fail(repr(tokens[0]))

    def name(self, quotes: str = "`") -> str:
        token = self._tokens[-1] if self._tokens else " "
        is_bare = token[0].isalnum() or token[0] in "_."
        is_quoted = len(token) > 2 and token[0] in quotes
        if not (is_bare or is_quoted):
            self.fail("a column's name")
        self._tokens.pop()
        return token[1:-1] if is_quoted else token

    def formula(self, text: str) -> Formula:
        response = None
        if not self.takes("~"):
            response = self.name()
            self.expect("~")
        terms = self.sum([()])
        if self._tokens:
            self.fail("+")
        if not terms:
            self.fail("a term")
        return Formula(text, response, tuple(sorted(terms, key=len)))

    def sum(self, terms: list[Term]) -> list[Term]:
        sign = self.takes("+", "-") or "+"
        while sign:
            zero = self.takes("0")
            more = [()] if zero or self.takes("1") else self.product()
            # Adding 0 removes the intercept, as subtracting 1 does.
            removes = sign == "+" if zero else sign == "-"
            if removes:
                dropped = set(map(frozenset, more))
                terms = [term for term in terms if frozenset(term) not in dropped]
            else:
                terms = self.distinct(terms + more)
            sign = self.takes("+", "-") or ""
        return terms

    def distinct(self, terms: list[Term]) -> list[Term]:
        first: dict[frozenset[Variable], Term] = {}
        for term in terms:
            first.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(first) > _MOST_TERMS:
            raise InputError(f"The formula expands to over {_MOST_TERMS} terms.", "formula", "Use fewer interactions.")
        return list(first.values())

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.takes("*"):
            others = self.interaction()
            terms = self.distinct(terms + others + [a + b for a in terms for b in others])
        return terms

    def interaction(self) -> list[Term]:
        terms = self.atom()
        while self.takes(":"):
            others = self.atom()
            terms = self.distinct([a + b for a in terms for b in others])
        return terms

    def atom(self) -> list[Term]:
        if self.takes("("):
            terms = self.sum([])
            self.expect(")")
            return terms
        if self._tokens[-2:-1] != ["("]:
            return [(Variable(self.name()),)]
        transform = self.takes(*TRANSFORMS) or self.fail("a column or a known transform")
        self.expect("(")
        column, argument = self.name(), None
        if transform == "I":
            self.expect("^", "**")
            argument = self.takes(*map(str, range(2, 10))) or self.fail("a power from 2 to 9")
        elif transform in ("C", "factor") and self.takes(","):
            argument = self.name("`'\"")
        self.expect(")")
        return [(Variable(column, "C" if transform == "factor" else transform, argument),)]


def parse_formula(text: object) -> Formula:
    """
    >>> [":".join(map(str, term)) for term in parse_formula("y ~ a * log(b) - 1").terms]
    ['a', 'log(b)', 'a:log(b)']
    """
    if not isinstance(text, str) or len(text) > _LONGEST or text.count("(") > _MOST_BRACKETS:
        raise ValueError(f"must be text of at most {_LONGEST:,} characters and {_MOST_BRACKETS} brackets")
    if random := re.search(r"\(\s*1\s*\|([^()]*)\)", text):
        raise ValueError(f"has a random term. Leave it out, and use {mention('cluster', random[1].strip())}")
    return _Parser(text).formula(text)
