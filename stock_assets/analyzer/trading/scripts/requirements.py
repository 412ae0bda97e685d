"""Naming what a script needs and we lack, before it runs. Only the code that its hooks can reach counts."""

import ast
import builtins
import importlib.util
from collections.abc import Iterator

from stock_assets.analyzer.trading.scripts.errors import not_offered
from stock_assets.analyzer.trading.scripts.joinquant import finance, jqdata
from stock_assets.analyzer.trading.scripts.namespace import MODULES, given_names
from stock_assets.analyzer.trading.scripts.query import Table, columns_of
from stock_assets.analyzer.trading.scripts.reach import HOOKS, JOINQUANTS_PACKAGES, reachable, unused_imports
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

_MOST_NAMED = 8
_OF_FUTURES = Message("Futures, options and margin accounts are not offered here.")
_OF_TICKS = Message("Ticks are not offered here. The nearest is `get_current_data`.")
_OF_FILES = Message("Use Python's own `open` for a file.")
_ADVICE = {
    **dict.fromkeys(("get_dominant_future", "get_future_contracts", "opt", "transfer_cash"), _OF_FUTURES),
    **dict.fromkeys(("margincash_open", "margincash_close", "marginsec_open", "marginsec_close"), _OF_FUTURES),
    **dict.fromkeys(("get_ticks", "get_current_tick", "get_call_auction", "subscribe", "handle_tick"), _OF_TICKS),
    **dict.fromkeys(("read_file", "write_file"), _OF_FILES),
    "inout_cash": Message("A backtest has no deposits or withdrawals."),
    "get_mtss": Message("The nearest is `get_formula('FINANCING_BALANCE')`."),
    "calc_factors": Message("The nearest is `get_formula`."),
}
_PACKAGES = {
    "talib": "TA-Lib",
    "sklearn": "scikit-learn",
    "pylab": "matplotlib",
    **{name: name for name in ("scipy", "statsmodels", "matplotlib", "xgboost", "lightgbm", "prettytable")},
}
Lack = tuple[int, str]


def require_offered(script: Script) -> None:
    tree, is_python2 = script.parse()
    if not any(isinstance(node, ast.FunctionDef) and node.name in HOOKS for node in tree.body):
        raise script.error_at(None, Message("A script needs a function `initialize(context)`."))
    nodes = list(reachable(tree))
    offered = {*given_names(is_python2), *vars(builtins), *_starred(tree)}
    lacks = [*_of_imports(tree, nodes), *_of_names(tree, nodes, offered), *_of_columns(tree, nodes)]
    lacks += [(node.lineno, _OF_TICKS) for node in tree.body if getattr(node, "name", "") == "handle_tick"]
    first_lines: dict[str, int] = {}
    for line, reason in sorted(lacks):
        first_lines.setdefault(reason, line)
    if first_lines:
        errors = [str(script.error_at(line, reason)) for reason, line in first_lines.items()]
        raise StockAssetsError(joined("\n", errors[:_MOST_NAMED]))


def _bound_names(tree: ast.Module) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            names.add(node.name)
    return names


def _starred(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*" and node.module:
            if node.module in MODULES:
                yield from MODULES[node.module].__all__
            elif not _why_not_importable(node.module):
                yield from dir(importlib.import_module(node.module))


def _why_not_importable(module: str) -> str | None:
    package = module.partition(".")[0]
    if package in JOINQUANTS_PACKAGES:
        is_offered = any(name == module or name.startswith(f"{module}.") for name in MODULES)
        return None if is_offered else not_offered(module, MODULES)
    if package == "stock_assets":
        return Message("The whole store would show it the future. Use `get_formula`.")
    if importlib.util.find_spec(package):
        return None
    if package in _PACKAGES:
        return Message(
            "{package} is not installed. Run `pip install {install}`.", package=package, install=_PACKAGES[package]
        )
    # Anyone can publish a package under the name of an author's own module.
    return Message(
        "{package} is not installed. It may be a package, or a file of the script's author.", package=package
    )


def _of_imports(tree: ast.Module, nodes: list[ast.AST]) -> Iterator[Lack]:
    optional = {child for node in nodes if isinstance(node, ast.Try) for child in node.body}
    optional.update(unused_imports(tree))
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom) or node in optional:
            continue
        modules = [node.module or "."] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        yield from ((node.lineno, reason) for reason in map(_why_not_importable, modules) if reason)
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            offered = MODULES[node.module].__all__
            lacking = [alias.name for alias in node.names if alias.name not in (*offered, "*")]
            yield from ((node.lineno, _lacking(name, offered)) for name in lacking)


def _lacking(name: str, offered: list[str]) -> str:
    return joined(" ", [not_offered(name), _ADVICE[name]]) if name in _ADVICE else not_offered(name, offered)


def _of_names(tree: ast.Module, nodes: list[ast.AST], offered: set[str]) -> Iterator[Lack]:
    """Any other unknown name is the script's own slip, which may be in a branch that it never takes."""
    known = offered | _bound_names(tree)
    of_joinquant = [name for module in MODULES.values() for name in module.__all__ if name in offered]
    for node in nodes:
        if not isinstance(node, ast.Call):
            continue
        name = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        is_of_a_database = isinstance(node.func, ast.Attribute) and node.func.attr == "run_query"
        if isinstance(name, ast.Name) and name.id not in known and (name is node.func or is_of_a_database):
            yield node.lineno, _lacking(name.id, of_joinquant)


def _of_columns(tree: ast.Module, nodes: list[ast.AST]) -> Iterator[Lack]:
    tables = {name: table for name in jqdata.__all__ if isinstance(table := getattr(jqdata, name), Table)}
    offered = {name: list(columns_of(table)) for name, table in tables.items()}
    offered["finance"] = ["run_query", *finance.TABLES]
    offered |= {f"finance.{name}": list(columns_of(table)) for name, table in finance.TABLES.items()}
    rebound = _bound_names(tree) - {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
            table = ast.unparse(node.value)
            if table in offered and table not in rebound and node.attr not in offered[table]:
                yield node.lineno, not_offered(f"{table}.{node.attr}", (f"{table}.{name}" for name in offered[table]))
