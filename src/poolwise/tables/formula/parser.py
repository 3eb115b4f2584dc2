"""Model formulas. A formula can name columns and a fixed list of transforms; nothing in it is ever run.

result ~ region + log(rain) + `trap type`:x + a * b - 1 + s(week) + (1 + rain | region/site)
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from poolwise.errors import InputError, quoted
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
_LONGEST_PERIOD = 1e15
_MOST_RANDOM_TERMS, _LARGEST_BASIS = 8, 100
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
class RandomTerm:
    """Coefficients of `terms` for each cluster that the `columns` name together."""

    columns: tuple[str, ...]
    terms: tuple[Term, ...] = ((),)

    @property
    def name(self) -> str:
        return ":".join(self.columns)


@dataclass(frozen=True)
class Smooth:
    """A curve or surface with a basis of that `size`. One with a `period` repeats itself."""

    variables: tuple[Variable, ...]
    size: int | None = None
    period: float | None = None

    def __str__(self) -> str:
        return f"s({', '.join(map(str, self.variables))})"


def _nested(levels: list[tuple[str, ...]], terms: tuple[Term, ...] = ((),)) -> list[RandomTerm]:
    return [RandomTerm(columns, terms) for columns in itertools.accumulate(levels)]


@dataclass(frozen=True)
class Formula:
    text: str
    response: str | None
    terms: tuple[Term, ...]
    random: tuple[RandomTerm, ...] = ()
    smooths: tuple[Smooth, ...] = ()

    def __post_init__(self) -> None:
        parts = [(frozenset(each.columns), frozenset(term)) for each in self.random for term in each.terms]
        if len(set(parts)) < len(parts) or len(set(map(str, self.smooths))) < len(self.smooths):
            raise InputError("A random or smooth term is given twice.", "formula", "Give it once.")
        if len(self.random) + len(self.smooths) > _MOST_RANDOM_TERMS:
            raise InputError(f"A formula takes up to {_MOST_RANDOM_TERMS} random and smooth terms.", "formula")

    @property
    def variables(self) -> list[Variable]:
        slopes = [term for each in self.random for term in each.terms]
        terms = (*self.terms, *slopes, *(smooth.variables for smooth in self.smooths))
        return list(dict.fromkeys(variable for term in terms for variable in term))

    @property
    def lone_cluster(self) -> tuple[str, ...] | None:
        """The columns of a random intercept that is the only random or smooth term."""
        is_lone = len(self.random) == 1 and self.random[0].terms == ((),) and not self.smooths
        return self.random[0].columns if is_lone else None

    def with_clusters(self, columns: tuple[str, ...]) -> "Formula":
        """With a random intercept for each column, nested in those before it."""
        return replace(self, random=(*self.random, *_nested([(name,) for name in columns])))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.findall(text)[::-1]
        self._random: list[RandomTerm] = []
        self._smooths: list[Smooth] = []

    def fail(self, expected: str) -> NoReturn:
        found = quoted(self._tokens[-1]) if self._tokens else "its end"
        raise InputError(
            f"The formula has {found} where {expected} should be.",
            "formula",
            'Write it like "result ~ region + log(rain)", with `backticks` around unusual names; it may use + - : * '
            f"and {', '.join(TRANSFORMS)}. Random and smooth terms, such as (1 | site) and s(week), are added with +.",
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
        terms = self.sum([()], outermost=True)
        if self._tokens:
            self.fail("+")
        if not terms:
            self.fail("a term")
        return Formula(text, response, tuple(sorted(terms, key=len)), tuple(self._random), tuple(self._smooths))

    def sum(self, terms: list[Term], outermost: bool = False) -> list[Term]:
        sign = self.takes("+", "-") or "+"
        while sign:
            zero = self.takes("0")
            if zero or self.takes("1"):
                more: list[Term] = [()]
            else:
                more = self.addend() if outermost and sign == "+" else self.product()
            # Adding 0 removes the intercept, as subtracting 1 does.
            removes = sign == "+" if zero else sign == "-"
            if removes:
                dropped = set(map(frozenset, more))
                terms = [term for term in terms if frozenset(term) not in dropped]
            else:
                terms = self.distinct(terms + more)
            sign = self.takes("+", "-") or ""
        return terms

    def addend(self) -> list[Term]:
        """The fixed terms that it brings."""
        if self._tokens[-2:] == ["(", "s"]:
            return self.smooth()
        if not self.opens_a_random_term():
            return self.product()
        self.expect("(")
        terms = tuple(sorted(self.sum([()]), key=len)) or self.fail("a term")
        self.expect("|")
        levels = [self.columns()]
        while self.takes("/"):
            levels.append(self.columns())
        self.expect(")")
        self._random += _nested(levels, terms)
        return []

    def opens_a_random_term(self) -> bool:
        depth = 0
        for token in reversed(self._tokens):
            if token == "(":
                depth += 1
            elif token == ")":
                depth -= 1
            if depth <= 0 or token == "|":
                return depth == 1 and token == "|"
        return False

    def columns(self) -> tuple[str, ...]:
        names = [self.name()]
        while self.takes(":"):
            names.append(self.name())
        return tuple(names)

    def number(self, form: str, what: str, most: float) -> float:
        token = self._tokens[-1] if self._tokens else ""
        if not (re.fullmatch(form, token) and 0 < float(token) <= most):
            self.fail(what)
        return float(self._tokens.pop())

    def smooth(self) -> list[Term]:
        self.expect("s")
        self.expect("(")
        variables, size, period = [self.variable()], None, None
        while self.takes(","):
            if self._tokens[-2:-1] != ["="] and len(variables) == 1 and not period:
                variables.append(self.variable())
                continue
            settings = ("k", "cyclic") if len(variables) == 1 else ("k",)
            setting = self.takes(*settings) or self.fail("k=SIZE or, for one column, cyclic=PERIOD")
            self.expect("=")
            if setting == "k":
                size = int(self.number(r"\d+(\.0+)?", f"a size of up to {_LARGEST_BASIS}", _LARGEST_BASIS))
            else:
                period = self.number(r"\d+(\.\d+)?", "the period, such as 52", _LONGEST_PERIOD)
        self.expect(")")
        self._smooths.append(Smooth(tuple(variables), size, period))
        return [] if period else [(variable,) for variable in variables]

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
        return [(self.variable(),)]

    def variable(self) -> Variable:
        if self._tokens[-2:-1] != ["("]:
            return Variable(self.name())
        transform = self.takes(*TRANSFORMS) or self.fail("a column or a known transform")
        self.expect("(")
        column, argument = self.name(), None
        if transform == "I":
            self.expect("^", "**")
            argument = self.takes(*map(str, range(2, 10))) or self.fail("a power from 2 to 9")
        elif transform in ("C", "factor") and self.takes(","):
            argument = self.name("`'\"")
        self.expect(")")
        return Variable(column, "C" if transform == "factor" else transform, argument)


def parse_formula(text: object) -> Formula:
    """
    >>> [":".join(map(str, term)) for term in parse_formula("y ~ a * log(b) - 1").terms]
    ['a', 'log(b)', 'a:log(b)']
    """
    if not isinstance(text, str) or len(text) > _LONGEST or text.count("(") > _MOST_BRACKETS:
        raise ValueError(f"must be text of at most {_LONGEST:,} characters and {_MOST_BRACKETS} brackets")
    return _Parser(text).formula(text)
