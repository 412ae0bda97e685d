"""Every name that a formula can use: fields, indicators, factors, and the user's own."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.analyzer.formula.dialects.tdx_indicators import STORED_LINES
from stock_assets.analyzer.formula.expressions import Formula
from stock_assets.analyzer.formula.fields import FIELDS, SHORTHANDS, all_fields, field_term
from stock_assets.analyzer.formula.graph import Graph, Node
from stock_assets.analyzer.formula.parser import Parser
from stock_assets.analyzer.formula.terms import Misuse, Term, constant, null
from stock_assets.datasets import factors, technical
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_DECLARED = technical.DATASET.formulas | factors.DATASET.formulas
_BUILT_IN = {
    name.upper(): text
    for name, text in (SHORTHANDS | _DECLARED | STORED_LINES | ALPHA158).items()
    if name.upper() != text
}
BUILT_IN_NAMES = (*FIELDS, *_BUILT_IN)


class Library:
    """Parses formulas so that they share their subexpressions. `own` maps the user's names to formulas or numbers.

    A name of the user's hides a built-in one, so that no new field can break a formula.
    """

    def __init__(self, user_factors: Mapping[str, str | float] | None = None) -> None:
        self.graph = Graph()
        self._fields = all_fields()
        self._own = {name.upper(): meaning for name, meaning in (user_factors or {}).items()}
        for name in user_factors or {}:
            if not re.fullmatch(r"[^\W\d]\w{0,59}", name) or name.upper() in ("AND", "OR", "NOT"):
                raise StockAssetsError(
                    Message("{name!r} cannot be a name in a formula. Use letters, digits and _.", name=name)
                )
        self._terms: dict[str, Term | None] = {}
        # These are about formulas that are valid, but may not say what their writer meant.
        self.cautions: list[str] = []
        # Our own formulas are read without the user's names, which could hide ours.
        self.built_in = self
        if self._own:
            self.built_in = Library()
            self.built_in.graph = self.graph
            self.built_in.cautions = self.cautions

    def parse(self, text: str) -> Formula:
        return Parser(text, self).formula()

    def expand(self, text: str, variables: Mapping[str, Term], depth: int) -> Formula:
        return Parser(text, self.built_in, depth, variables).formula()

    def node(self, text: str) -> Node:
        """Returns the node that gives the formula's value at each day's own price level."""
        return self.parse(text).result.level.node

    def condition(self, text: str) -> Formula:
        formula = self.parse(text)
        if formula.dialect.is_of_a_terminal and not formula.result.is_condition:
            self.cautions.append(Message("The formula's result is a number. As in TDX, it holds wherever it is not 0."))
            return replace(formula, result=formula.result.as_condition)
        if not formula.result.is_condition:
            raise StockAssetsError(
                Message("{text!r} is a number, and a condition is needed. Compare it, as in `... > 0`.", text=text)
            )
        return formula

    def has_used(self, name: str) -> bool:
        return name.upper() in self._terms

    def known(self) -> Iterable[str]:
        return [*self._fields, *self._own, *_BUILT_IN]

    def term(self, name: str, depth: int) -> Term | None:
        if name not in self._own and self.built_in is not self:
            return self.built_in.term(name, depth)
        if name not in self._own and (name in self._fields or name == "NULL"):
            return null(self.graph) if name == "NULL" else field_term(self.graph, name)
        meaning = self._own.get(name, _BUILT_IN.get(name))
        if meaning is None:
            return None
        if name not in self._terms:
            if not isinstance(meaning, str) and (name in self._fields or name in _BUILT_IN):
                self.cautions.append(
                    Message("{name} is a number of your sweep here, and not the built-in {name}.", name=name)
                )
            self._terms[name] = None
            try:
                self._terms[name] = (
                    Parser(meaning, self, depth).formula().result
                    if isinstance(meaning, str)
                    else constant(self.graph, meaning)
                )
            except StockAssetsError as error:
                del self._terms[name]
                raise (
                    StockAssetsError(Message("In {name}: {error}", name=name.lower(), error=error))
                    if name in self._own
                    else error
                ) from None
        term = self._terms[name]
        if term is None:
            raise Misuse(Message("{name} is defined in terms of itself", name=name))
        return term
