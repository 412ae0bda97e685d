"""Running a stranger's SQL, such as a model's. It can read the store's tables, and nothing else."""

import json
import re
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MAX_CHARACTERS = 20_000
# Other table functions read files, and some write logs or profiles to them.
_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def _require_only_tables(duck: DuckDBPyConnection, query: str) -> None:
    try:
        tree = json.loads(duck.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
    except RecursionError:
        raise StockAssetsError(Message("The query is nested too deeply.")) from None
    if tree["error"]:
        raise StockAssetsError(Message("Only a plain SELECT can be run here."))
    for node in _nodes(tree):
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"]["function_name"]
            if name not in _TABLE_FUNCTIONS:
                raise StockAssetsError(
                    Message("{name} is refused: SQL here reads only the store's tables, and no files.", name=name)
                )
        if node.get("type") == "BASE_TABLE":
            name = node["table_name"]
            if not re.fullmatch(r"\w+", name):
                raise StockAssetsError(
                    Message("{name} is refused: SQL here reads only the store's tables, and no files.", name=name)
                )


def confined(snapshot: Snapshot, query: str, memory_mb: int) -> DuckDBPyConnection:
    """Runs an untrusted query that may read only the store's tables.

    The connection stays locked down, so it is of no other use afterwards.
    """
    if len(query) > MAX_CHARACTERS:
        raise StockAssetsError(
            Message(
                "The query is longer than the limit of {max_characters:,} characters.", max_characters=MAX_CHARACTERS
            )
        )
    duck = snapshot.duck
    store = snapshot.store
    snapshot.prepare(query)
    _require_only_tables(duck, query)
    settings = {
        "allowed_directories": [str(store.parquet.folder), str(store.standby.copies)],
        "memory_limit": f"{memory_mb}MB",
        "temp_directory": "",
        "autoload_known_extensions": False,
        "enable_external_access": False,
        "lock_configuration": True,
    }
    for name, value in settings.items():
        duck.execute(f"SET {name} = ?", [value])
    return duck.execute(query)
