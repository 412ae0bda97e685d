"""A script's text, and what can be told from it without running it."""

import ast
import re
import tokenize
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import pyarrow as pa

from stock_assets.analyzer.trading.scripts.habits.python2 import as_python3, has_words_of_python2
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_CODE = re.compile(r"\d{6}\.(?:XSHG|XSHE|BJSE|SH|SZ|BJ)")
_KINDS_OF_TYPES = {"fund": "fund", "etf": "fund", "lof": "fund", "conbond": "convertible"}
_CALLS_ABOUT_STOCKS = {
    "valuation",
    "indicator",
    "income",
    "balance",
    "cash_flow",
    "finance",
    "get_valuation",
    "get_factor_values",
    "get_index_stocks",
    "get_industry_stocks",
    "get_all_securities",
    "get_formula",
}


@dataclass(frozen=True)
class Script:
    path: str
    text: str

    @classmethod
    def of_table(cls, path: str, table: pa.Table) -> "Script":
        return cls(path, "\n".join(table["text"].to_pylist()))

    @property
    def table(self) -> pa.Table:
        lines = self.text.split("\n")
        return pa.table({"line": range(1, len(lines) + 1), "text": lines})

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    def parse(self) -> tuple[ast.Module, bool]:
        """Returns its tree, and whether it is in Python 2."""
        with warnings.catch_warnings(action="ignore"):
            try:
                tree = ast.parse(self.text)
                return tree, has_words_of_python2(tree)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                with suppress(SyntaxError, ValueError, RecursionError, MemoryError, StopIteration, tokenize.TokenError):
                    return ast.parse(as_python3(self.text)), True
                reason = Message("It is not Python: {error}.", error=getattr(error, "msg", error))
                raise self.error_at(getattr(error, "lineno", None), reason) from None

    def error_at(self, line: int | None, reason: str, when: str = "") -> StockAssetsError:
        lines = self.text.split("\n")
        if not line or line > len(lines):
            return StockAssetsError(Message("{script}{when}: {reason}", script=self.name, when=when, reason=reason))
        return StockAssetsError(
            Message(
                "{script}, line {line}{when}: {reason}\n    {code}",
                script=self.name,
                line=line,
                when=when,
                reason=reason,
                code=lines[line - 1].strip()[:200],
            )
        )

    @property
    def market(self) -> str:
        """Returns the smallest market that has all that it names."""
        nodes = list(ast.walk(self.parse()[0]))
        kinds = {kind_of(parse_symbol(code) or "") for text in _texts(nodes) for code in _CODE.findall(text)}
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        if names & _CALLS_ABOUT_STOCKS:
            kinds.add("stock")
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            if getattr(call.func, "id", "") == "get_all_securities":
                kinds |= {_KINDS_OF_TYPES.get(text) for text in _texts(list(ast.walk(call)))}
        kinds &= {"stock", "fund", "convertible"}
        if len(kinds) > 1:
            return "mixed"
        return {"fund": "fund", "convertible": "bond"}.get(str(next(iter(kinds), "")), "stock")


def _texts(nodes: list[ast.AST]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
