"""Which names a new signal may take. It becomes both a table and a field."""

import re

import duckdb

from stock_assets.analyzer.formula.library import BUILT_IN_NAMES
from stock_assets.analyzer.formula.sets import SET_NAMES
from stock_assets.config.settings import Settings
from stock_assets.storage.reading.snapshot import table_names
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_RESERVED = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
# Windows allows no folder of these names.
_DEVICES = r"con|prn|aux|nul|(com|lpt)\d"


def require_free(name: str, store: Store, settings: Settings) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise StockAssetsError(
            Message("{name!r} cannot be the name of a signal. Use up to 60 English letters, digits and _.", name=name)
        )
    with duckdb.connect() as duck:
        keywords = [word for (word,) in duck.execute(_RESERVED).fetchall()]
    uses = {
        Message("a table"): table_names(store),
        Message("a name in formulas"): [*map(str.lower, BUILT_IN_NAMES), *SET_NAMES],
        Message("a name in config.json"): [*settings.factors, *settings.screens, *settings.strategies],
        Message("a word of SQL"): keywords,
        Message("a device of Windows"): [name] if re.fullmatch(_DEVICES, name) else [],
    }
    taken = [what for what, names in uses.items() if name in names]
    if taken:
        raise StockAssetsError(
            Message(
                "{name} is already {taken}. Call the signal something else, such as my_{name}.",
                name=name,
                taken=taken[0],
            )
        )
