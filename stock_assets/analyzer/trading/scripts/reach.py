"""The parts of a script that can run. Scripts carry much that their hooks never reach."""

import ast
from collections.abc import Iterable, Iterator

HOOKS = (
    *("initialize", "process_initialize", "after_code_changed", "on_strategy_end"),
    *("before_trading_start", "handle_data", "after_trading_end"),
)
JOINQUANTS_PACKAGES = ("jqlib", "kuanke", "jqdata", "jqfactor")
_Definition = ast.FunctionDef | ast.ClassDef


def reachable(tree: ast.Module) -> Iterator[ast.AST]:
    top_level = [node for node in tree.body if not isinstance(node, _Definition)]
    return _reached_from(tree, [*top_level, *map(ast.Name, HOOKS)])


def _reached_from(tree: ast.Module, starts: Iterable[ast.AST]) -> Iterator[ast.AST]:
    defined = {node.name: node for node in tree.body if isinstance(node, _Definition)}
    waiting = list(starts)
    while waiting:
        for node in ast.walk(waiting.pop()):
            yield node
            if isinstance(node, ast.Name) and node.id in defined:
                waiting.append(defined.pop(node.id))


def unused_imports(tree: ast.Module) -> list[ast.stmt]:
    """Returns the imports that may fail. Of a `*` from JoinQuant, each name that is called is checked by itself."""
    used = {node.id for node in reachable(tree) if isinstance(node, ast.Name)}
    unused: list[ast.stmt] = []
    for node in tree.body:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package = (getattr(node, "module", None) or "").partition(".")[0]
        names = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        if package != "__future__" and (package in JOINQUANTS_PACKAGES if "*" in names else names.isdisjoint(used)):
            unused.append(node)
    return unused


def tolerate_unused_imports(tree: ast.Module) -> None:
    unused = unused_imports(tree)
    for place, node in enumerate(tree.body):
        if node in unused:
            handler = ast.ExceptHandler(ast.Name("ImportError", ast.Load()), None, [ast.Pass()])
            tree.body[place] = ast.copy_location(ast.Try([node], [handler], [], []), node)


def is_for_minutes(tree: ast.Module) -> bool:
    """Tells whether a function that is called on every bar goes by the time of day. Once a day, it would never act."""
    on_every_bar: list[ast.AST] = [ast.Name("handle_data")]
    for node in reachable(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "run_daily":
            on_every_bar += node.args[:1] if "'every_bar'" in ast.unparse(node) else []
    for node in _reached_from(tree, on_every_bar):
        if isinstance(node, ast.Attribute) and node.attr in ("hour", "minute"):
            return True
        if isinstance(node, ast.Compare) and any(mark in ast.unparse(node) for mark in ("%H", ".time()")):
            return True
    return False
