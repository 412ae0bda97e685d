"""Carrying out one call, in a process of its own. It reads the call from standard input, and prints the answer."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import duckdb

from stock_assets.api.connection import connect
from stock_assets.assistant import tools
from stock_assets.assistant.answers import Rows
from stock_assets.assistant.privacy import WithoutAccounts
from stock_assets.config.home import Home
from stock_assets.config.sections import validated
from stock_assets.datasets import factors
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline.workers.worker_process import serve
from stock_assets.storage.catalog.ledger import LEDGER_TABLES
from stock_assets.storage.reading.cautions import cautions
from stock_assets.storage.reading.sandbox import confined
from stock_assets.storage.reading.snapshot import Snapshot, user_errors
from stock_assets.storage.results.results import plain
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError, StockAssetsWarning
from stock_assets.text.messages import Message


def _describe_tables(opened: OpenHome, call: tools.DescribeTables) -> Rows:
    catalog = opened.store.catalog
    shows_accounts = opened.settings.assistant.allow_accounts
    shown = {name: table for name, table in opened.store.tables.items() if shows_accounts or not table.is_of_accounts}
    tables = dict[str, Any](**shown, **LEDGER_TABLES)
    version = catalog.version()
    if not call.table:
        stored = catalog.datasets(version)
        has_rows = {
            name: None if name in LEDGER_TABLES or dataset.query else name in stored for name, dataset in tables.items()
        }
        # A local model's context is small, so a table gets a few words, and an empty one none.
        rows = [
            (name, "" if has_rows[name] is False else re.split(r"[.,:] ", dataset.description)[0][:60], has_rows[name])
            for name, dataset in tables.items()
        ]
        return Rows(version, ["table", "description", "has_rows"], rows)
    table = tables.get(call.table.strip().lower())
    if not table:
        raise StockAssetsError(
            Message(
                "There is no table {table!r}. The tables are: {tables}.", table=call.table, tables=", ".join(tables)
            )
        )
    user_factors = opened.settings.factors.items() if table is factors.DATASET else ()
    columns = [(c.name, c.type, c.unit, c.description) for c in table.columns] + [
        (n, "DOUBLE", "", f) for n, f in user_factors
    ]
    summary = {"description": table.description, "key": getattr(table, "key", ())}
    return Rows(version, ["column", "type", "unit", "description"], columns, summary=summary)


def _find_stock(opened: OpenHome, call: tools.FindStock) -> Rows:
    version = opened.store.catalog.version()
    values = {"text": call.text.strip(), "symbol": parse_symbol(call.text)}
    return Rows.of(version, opened.reader.over(version=version)(sql_text("views/find_stock"), values))


def _sql(opened: OpenHome, call: tools.Sql) -> Rows:
    store = opened.store
    limits = opened.settings.assistant
    snapshot = (Snapshot if limits.allow_accounts else WithoutAccounts)(store, opened.reader.duck, call.as_of)
    try:
        cursor = confined(snapshot, call.query, limits.sql_memory_mb)
        names = [column[0] for column in cursor.description]
        rows = cursor.fetchmany(limits.max_rows + 1)
    except duckdb.OutOfMemoryException:
        raise StockAssetsError(
            Message(
                "It was stopped at the limit of {sql_memory_mb:,} MB of memory.", sql_memory_mb=limits.sql_memory_mb
            )
        ) from None
    return Rows(
        snapshot.version, names, rows, call.query, cautions=cautions(store.catalog, snapshot.version, call.query)
    )


def _bars(opened: OpenHome, call: tools.Bars) -> Rows:
    with warnings.catch_warnings(record=True, action="always", category=StockAssetsWarning) as raised:
        frame = connect(opened.home.path).bars(call.symbol, call.start, call.end, call.adjust)
    rows = frame.assign(trade_date=frame.trade_date.dt.date)[::-1].astype(object)
    said = [str(warning.message) for warning in raised if warning.category is StockAssetsWarning]
    table = "index_kline" if kind_of(parse_symbol(call.symbol) or "") == "index" else "kline"
    return Rows(frame.attrs["version"], list(rows), rows.where(rows.notna(), None).to_numpy().tolist(), table, {}, said)


def _status(opened: OpenHome, call: tools.Status) -> Rows:
    from stock_assets.operations.status import status_of

    home_status = status_of(opened.sources)
    rows = [
        (d.dataset, d.rows, d.first_day, d.last_day, len(d.missing), len(d.held), len(d.stale))
        for d in home_status.datasets
    ]
    columns = ["dataset", "rows", "first_day", "last_day", "missing_days", "held_days", "stale_days"]
    return Rows(
        home_status.version, columns, rows, summary={"headline": home_status.headline}, cautions=home_status.notes
    )


def _study(opened: OpenHome, call: Any) -> Rows:
    study, _ = opened.settings.study(call.kind, call.model_dump(exclude_unset=True))
    version, findings = opened.studies().find(study)
    table = findings.tables[study.preview_table or next(iter(findings.tables))]
    return Rows.of(
        version, table, "kline", {name: plain(value) for name, value in findings.summary.items()}, findings.cautions
    )


def _impact(opened: OpenHome, call: tools.Impact) -> Rows:
    from stock_assets.corrections.impact import find_impact

    impact_result, tables = find_impact(opened.analysis, call.version)
    return Rows.of(impact_result.version, tables[call.table], "", impact_result.summary, impact_result.cautions)


def _request_bars(opened: OpenHome, call: tools.RequestBars) -> Rows:
    from stock_assets.pipeline.data_requests import request_bars

    days = request_bars(opened.sources, opened.writer, call.start, call.end, priority=0)
    return Rows(opened.store.catalog.version(), ["day_requested"], [[day] for day in days])


_WORKERS: dict[str, Callable[[OpenHome, Any], Rows]] = {
    "describe_tables": _describe_tables,
    "find_stock": _find_stock,
    "sql": _sql,
    "bars": _bars,
    "status": _status,
    **dict.fromkeys(tools.STUDIES, _study),
    "impact": _impact,
    "request_bars": _request_bars,
}


def answer(home: Home, name: str, arguments: Any) -> dict[str, Any]:
    try:
        with open_home(home) as opened, user_errors(opened.store):
            offered = tools.offered(opened.settings)
            if name not in offered:
                raise StockAssetsError(
                    Message(
                        "There is no tool {name!r}. The tools are: {offered}.", name=name, offered=", ".join(offered)
                    )
                )
            rows = _WORKERS[name](
                opened, validated(offered[name], arguments, what=Message("The call of {name}", name=name))
            )
            return rows.answer(opened.settings.assistant.max_rows, home.is_synthetic)
    except StockAssetsError as error:
        return {"error": str(error)[:2000]}


if __name__ == "__main__":
    serve(lambda home, task, progress: answer(home, **task))
