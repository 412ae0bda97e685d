"""Carrying out one call, in a process of its own. It reads the call from standard input, and prints the answer."""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from stock_assets.bundled import sql_text
from stock_assets.client import connect
from stock_assets.conversation import tools
from stock_assets.conversation.answers import Rows
from stock_assets.datasets import all_datasets
from stock_assets.errors import StockAssetsError, StockAssetsWarning
from stock_assets.home import Home
from stock_assets.jsontext import to_json
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.work import Work
from stock_assets.sections import validated
from stock_assets.storage.cautions import cautions
from stock_assets.storage.ledger import LEDGER_TABLES
from stock_assets.storage.results import plain
from stock_assets.storage.sandbox import confined
from stock_assets.storage.snapshot import Snapshot, user_errors


def _describe_tables(work: Work, call: tools.DescribeTables) -> Rows:
    catalog, tables = work.platform.store.catalog, dict[str, Any](**all_datasets(), **LEDGER_TABLES)
    version = catalog.version()
    if not call.table:
        stored = catalog.datasets(version)
        rows = [
            (name, each.description, None if name in LEDGER_TABLES or each.query else name in stored)
            for name, each in tables.items()
        ]
        return Rows(version, ["table", "description", "has_rows"], rows)
    if not (table := tables.get(call.table.strip().lower())):
        raise StockAssetsError(f"There is no table {call.table!r}. The tables are: {', '.join(tables)}.")
    own = work.platform.settings.factors.items() if table.name == "factors" else ()
    columns = [(c.name, c.type, c.unit, c.description) for c in table.columns] + [(n, "DOUBLE", "", f) for n, f in own]
    summary = {"description": table.description, "key": getattr(table, "key", ())}
    return Rows(version, ["column", "type", "unit", "description"], columns, summary=summary)


def _find_stock(work: Work, call: tools.FindStock) -> Rows:
    version, values = (
        work.platform.store.catalog.version(),
        {"text": call.text.strip(), "symbol": parse_symbol(call.text)},
    )
    return Rows.of(version, work.reader(version=version)(sql_text("views/find_stock"), values))


def _sql(work: Work, call: tools.Sql) -> Rows:
    store, limits = work.platform.store, work.platform.settings.assistant
    snapshot = Snapshot(store, work.duck, call.as_of)
    try:
        cursor = confined(snapshot, call.query, limits.sql_memory_mb)
        names, rows = [column[0] for column in cursor.description], cursor.fetchmany(limits.max_rows + 1)
    except duckdb.OutOfMemoryException:
        raise StockAssetsError(f"It was stopped at the limit of {limits.sql_memory_mb:,} MB of memory.") from None
    return Rows(
        snapshot.version, names, rows, call.query, cautions=cautions(store.catalog, snapshot.version, call.query)
    )


def _bars(work: Work, call: tools.Bars) -> Rows:
    with warnings.catch_warnings(record=True, action="always", category=StockAssetsWarning) as raised:
        frame = connect(work.platform.home.path).bars(call.symbol, call.start, call.end, call.adjust)
    rows = frame.assign(trade_date=frame.trade_date.dt.date)[::-1].astype(object)
    said = [str(each.message) for each in raised if each.category is StockAssetsWarning]
    table = "index_kline" if kind_of(parse_symbol(call.symbol) or "") == "index" else "kline"
    return Rows(frame.attrs["version"], list(rows), rows.where(rows.notna(), None).to_numpy().tolist(), table, {}, said)


def _status(work: Work, call: tools.Status) -> Rows:
    from stock_assets.orchestrator.status import status_of

    found = status_of(work.platform)
    rows = [
        (d.dataset, d.rows, d.first_day, d.last_day, len(d.missing), len(d.held), len(d.stale)) for d in found.datasets
    ]
    columns = ["dataset", "rows", "first_day", "last_day", "missing_days", "held_days", "stale_days"]
    return Rows(found.version, columns, rows, summary={"headline": found.headline}, cautions=found.notes)


def _study(work: Work, call: Any) -> Rows:
    from stock_assets.orchestrator.steps.studying import Researcher

    study, _ = work.platform.settings.study(call.kind, call.model_dump(exclude_unset=True))
    version, found = Researcher().find(work, study)
    table = found.tables.get("holdings", next(iter(found.tables.values())))
    return Rows.of(
        version, table, "kline", {name: plain(value) for name, value in found.summary.items()}, found.cautions
    )


def _impact(work: Work, call: tools.Impact) -> Rows:
    from stock_assets.orchestrator.steps.impact import find_impact

    found, tables = find_impact(work, call.version)
    return Rows.of(found.version, tables[call.table], "", found.summary, found.cautions)


def _request_bars(work: Work, call: tools.RequestBars) -> Rows:
    from stock_assets.orchestrator.steps.catching_up import request_bars

    days = request_bars(work, call.start, call.end, priority=0)
    return Rows(work.platform.store.catalog.version(), ["day_requested"], [[day] for day in days])


_WORKERS: dict[str, Callable[[Work, Any], Rows]] = {
    "describe_tables": _describe_tables,
    "find_stock": _find_stock,
    "sql": _sql,
    "bars": _bars,
    "status": _status,
    **dict.fromkeys(("screen", "evaluate_factor", "backtest"), _study),
    "impact": _impact,
    "request_bars": _request_bars,
}


def answer(home: Home, name: str, arguments: Any) -> dict[str, Any]:
    try:
        platform = Platform(home)
        if name not in (offered := tools.offered(platform.settings)):
            raise StockAssetsError(f"There is no tool {name!r}. The tools are: {', '.join(offered)}.")
        call = validated(offered[name], arguments, what=f"The call of {name}")
        with platform.store.connect() as duck, user_errors():
            rows = _WORKERS[name](Work(platform, duck), call)
            return rows.answer(platform.settings.assistant.max_rows, home.is_synthetic)
    except StockAssetsError as error:
        return {"error": str(error)[:2000]}


if __name__ == "__main__":
    sys.stdout.buffer.write(to_json(answer(Home(Path(sys.argv[1])), *json.load(sys.stdin.buffer))).encode())
