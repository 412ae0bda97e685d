"""Digests of what an analysis takes from the tables that are not filed by day."""

import json
from collections import Counter
from contextlib import nullcontext
from datetime import date
from itertools import accumulate

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Facts
from stock_assets.datasets.kline import FIRST_BARS
from stock_assets.market.rulebook import Rulebook
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import Snapshot, require_declared
from stock_assets.storage.store import Store
from stock_assets.text.bundled import sql_text

_MODULUS = 2**48


def digests_of(
    store: Store, duck: DuckDBPyConnection | None, version: int, parts: tuple[Facts, ...], rulebook: Rulebook
) -> list[tuple[date, int]]:
    """Returns each day on which the facts in force change, and their digest from then on.

    A digest is a sum over the facts. So each part is cached apart, until its own tables change.
    """
    changes = Counter[str]()
    for facts in parts:
        changes.update(_changes(store, duck, version, facts, rulebook))
    days = sorted(changes)
    digests = (total % _MODULUS for total in accumulate(changes[day] for day in days))
    return list(zip(map(date.fromisoformat, days), digests, strict=True))


def _changes(
    store: Store, duck: DuckDBPyConnection | None, version: int, facts: Facts, rulebook: Rulebook
) -> dict[str, int]:
    amendments = [{"start": str(change.start), "fact": repr(change)} for change in rulebook.changes]
    values = {"amendments": json.dumps(amendments)} if facts.has_amendments else {}
    query = sql_text("analysis/digests").format(facts=facts.query, modulus=_MODULUS)

    def changes() -> dict[str, int]:
        require_declared(store, query, facts.tables)
        with nullcontext(duck) if duck else store.connect() as connection:
            if facts.reads_first_bars:
                of_blocks = CachedReader(Reader(store, connection), version).query_blocks(FIRST_BARS, ("kline",))
                connection.register("first_bars", of_blocks)
            rows = Snapshot(store, connection, version).query(query, values).fetchall()
        return {str(day): change for day, change in rows}

    return dict(store.cache.value(query, changes, (values, store.stamp(facts.tables, version))))
