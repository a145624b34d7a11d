"""From the text of a filter or a sort order to what it asks. Nothing here is evaluated as code."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyparsing as pp

from tfdebug import limits
from tfdebug.errors import LimitError, TfdebugError
from tfdebug.results import Array

EXAMPLE = "height > 300 and (label in (cat, dog) or not format = png)"
OPERATOR_WORDS = r"(?:and|or|not|in|contains|like)\b"


@dataclass(frozen=True)
class Condition:
    name: str
    operator: str
    """One of `=`, `!=`, `<`, `<=`, `>`, `>=`, `contains` and `like`."""
    texts: tuple[str, ...]
    """Several for `in`, which is `=` with any of them."""
    is_quoted: bool = True

    def passing(self, test: Callable[["Condition"], Array]) -> Array:
        return test(self)

    def conditions(self) -> Iterator["Condition"]:
        yield self


@dataclass(frozen=True)
class Combination:
    """`and`, `or` or `not` of other expressions."""

    combine: Callable[..., Array]
    parts: tuple["Expression", ...]

    def passing(self, test: Callable[[Condition], Array]) -> Array:
        answers = (part.passing(test) for part in self.parts)
        return self.combine(*answers) if len(self.parts) == 1 else functools.reduce(self.combine, answers)

    def conditions(self) -> Iterator[Condition]:
        return (condition for part in self.parts for condition in part.conditions())


Expression = Condition | Combination


@functools.lru_cache(64)
def parse_filter(text: str) -> Expression | None:
    """None for an empty text.

    >>> parse_filter("name = rock and roll")
    Condition(name='name', operator='=', texts=('rock and roll',), is_quoted=False)
    >>> [condition.texts for condition in parse_filter("label IN (cat, 'sea lion') OR height>300").conditions()]
    [('cat', 'sea lion'), ('300',)]
    """
    if len(text) > limits.FILTER_CHARACTERS:
        raise LimitError(f"The filter has {len(text):,} characters. The limit is {limits.FILTER_CHARACTERS:,}.")
    try:
        return _grammar().parse_string(text, parse_all=True)[0] if text.strip() else None
    except pp.ParseBaseException as error:
        place = f"from {rest[:40]!r}" if (rest := text[error.loc :].strip()) else "to its end"
        raise TfdebugError(f"The filter cannot be read {place}. Write it as: {EXAMPLE}") from None
    except RecursionError:
        raise LimitError("The filter has too many brackets inside each other.") from None


def parse_sort(text: str) -> list[tuple[str, bool]]:
    """Each name, and whether it descends.

    >>> parse_sort("label, blurry DESC"), parse_sort("-bytes")
    ([('label', False), ('blurry', True)], [('bytes', True)])
    """
    keys = []
    for key in filter(None, map(str.strip, text.split(","))):
        name, *direction = re.split(r"\s+(asc|desc)(?:ending)?$", key, flags=re.IGNORECASE)
        descends = name.startswith("-") or "".join(direction).lower() == "desc"
        keys.append((name.removeprefix("-").strip("'\"` "), descends))
    return keys


@functools.cache
def _grammar() -> pp.ParserElement:
    """Quotes are needed only where a name or a text could be read as more of the filter."""
    both = pp.CaselessKeyword("and") | pp.one_of("&& &")
    either = pp.CaselessKeyword("or") | pp.one_of("|| |")
    negation = pp.Regex(r"not(?=[\s(])|[!~]", re.IGNORECASE)
    quoted = pp.MatchFirst(
        pp.QuotedString(start, end_quote_char=end, esc_quote=2 * end, convert_whitespace_escapes=False)
        for start, end in ("''", '""', "``", "“”", "‘’")  # noqa: RUF001
    )
    brackets = r"\([^()=<>]*\)"
    word = r"[^\s()=<>!&|]+"
    name = quoted | pp.Regex(rf"{word}(?:\s+(?!{OPERATOR_WORDS}\s|in\s*[(\[])(?:{word}|{brackets}))*", re.IGNORECASE)
    is_in = pp.Regex(r"(not\s+)?in\b", re.IGNORECASE)
    sign = pp.one_of("<= >= != <> == = < >") | pp.CaselessKeyword("contains") | pp.CaselessKeyword("like")
    operator = pp.Opt(pp.CaselessKeyword("not")("negated")) + sign
    list_start = pp.Char("([{").suppress()

    next_condition = (both | either) + pp.ZeroOrMore(negation | "(") + name + (operator | is_in + list_start)
    piece = ~next_condition + pp.Regex(rf"[^\s()&|]+|[&|]|{brackets}")
    bare = ~pp.Char("'\"`") + pp.original_text_for(pp.OneOrMore(piece))
    comparison = name + operator - (quoted | bare("bare"))
    comparison.set_parse_action(_comparison)

    item = quoted | pp.Regex(r"[^\s,()\[\]{}]+(?:\s+[^\s,()\[\]{}]+)*")
    items = pp.DelimitedList(item, allow_trailing_delim=True)
    membership = name + is_in - list_start + items + pp.Char(")]}").suppress()
    membership.set_parse_action(_membership)

    expression = pp.Forward()
    factor = pp.Forward()
    negated = (negation.suppress() + factor).set_parse_action(lambda parts: _negated(parts[0]))
    factor <<= negated | pp.Suppress("(") - expression + pp.Suppress(")") | membership | comparison
    expression <<= _joined(_joined(factor, both, np.logical_and), either, np.logical_or)
    return expression.parse_with_tabs()


def _joined(part: pp.ParserElement, word: pp.ParserElement, combine: Callable[..., Array]) -> pp.ParserElement:
    chain = part + pp.ZeroOrMore(word.suppress() - part)
    return chain.set_parse_action(lambda parts: Combination(combine, tuple(parts)) if len(parts) > 1 else parts[0])


def _negated(part: Expression) -> Expression:
    return Combination(np.logical_not, (part,))


def _comparison(parts: pp.ParseResults) -> Expression:
    name, *_, operator, text = parts
    condition = Condition(name, {"==": "=", "<>": "!="}.get(operator, operator), (text,), "bare" not in parts)
    return _negated(condition) if "negated" in parts else condition


def _membership(parts: pp.ParseResults) -> Expression:
    name, words, *texts = parts
    condition = Condition(name, "=", tuple(texts))
    return condition if words.lower() == "in" else _negated(condition)
