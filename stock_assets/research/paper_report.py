"""A paper account beside a backtest on today's data, with the cause of each difference."""

from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.context import Findings, table_of
from stock_assets.research.paper import records_of, strategy_of
from stock_assets.research.paper_tracing import (
    UNTRACED,
    Events,
    ScriptTracer,
    Tracer,
)
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.results.paper_days import CLOSED
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.text.templates import templates_in

_DIFFERENCES = pa.schema(
    {"day": pa.date32()} | dict.fromkeys(("what", "symbol", "paper", "backtest", "cause"), pa.string())
)


def _rows(day: date, paper: Events, backtest: Events, cause: str) -> list[dict[str, Any]]:
    keys = sorted(key for key in paper | backtest if paper.get(key) != backtest.get(key))
    # Equity is listed only where nothing else shows the difference.
    keys = [key for key in keys if key[0] != "equity"] or keys
    return [
        dict(
            zip(
                _DIFFERENCES.names, (day, key[0], key[1] or None, paper.get(key), backtest.get(key), cause), strict=True
            )
        )
        for key in keys
    ]


def paper_report(runner: StudyRunner, name: str, by: Provenance) -> SavedResult:
    records = records_of(runner.reader.store, name)
    if not records:
        raise StockAssetsError(Message("The paper account {name} has no day yet.", name=name))
    first = records[0]
    days = [record.day for record in records]
    version = runner.reader.store.catalog.version()
    today = records[-1].strategy if CLOSED in name else strategy_of(runner.settings, name, days[-1])
    tracer = (ScriptTracer if today.script else Tracer)(runner, records, today, version)
    cash = first.saved.summary["cash"]
    tested = tracer.tested()
    differing = [day for day in days if tested[day] != tracer.recorded[day]]
    causes = tracer.causes(differing)
    rows = []
    earlier: list[date] = []
    for day in differing:
        follows = (
            Message("it follows from the difference on {earlier}", earlier=", ".join(map(str, earlier[-3:])))
            if earlier
            else UNTRACED
        )
        differences = _rows(day, tracer.recorded[day], tested[day], causes.get(day, follows))
        rows += [row for row in differences if day in causes or row["what"] != "equity" or not earlier]
        earlier += [day] if day in causes else []
    paper = np.array([record.saved.summary["equity"] for record in records], float)
    backtest = np.array([float(tested[day]["equity", ""]) for day in days])
    traded = {
        name: [table for record in records if (table := record.table(name)) is not None]
        for name in ("trades", "refused")
    }
    tables = {
        "equity": table_of(
            trade_date=pa.array(days),
            paper=paper,
            backtest=backtest,
            cash=np.array([record.saved.summary["cash"] for record in records], float),
            is_late=[record.saved.summary["is_late"] for record in records],
            version=[record.saved.version for record in records],
        ),
        "differences": pa.Table.from_pylist(rows, _DIFFERENCES),
        "orders": records[-1].table("orders"),
        "holdings": records[-1].table("holdings"),
        **{name: pa.concat_tables(parts) for name, parts in traded.items() if parts},
    }
    summary = {
        "first_day": days[0],
        "last_day": days[-1],
        "equity": paper[-1],
        "total_return_pct": 100 * (paper[-1] / cash - 1),
        "backtest_equity": backtest[-1],
        "backtest_return_pct": 100 * (backtest[-1] / cash - 1),
        "differences": len(rows),
        "record": records[-1].saved.id,
    }
    late = sum(record.saved.summary["is_late"] for record in records)
    cautions: list[str] = (
        [
            Message(
                "{late:,} days were recorded after the next open, so their orders could not have been sent.", late=late
            )
        ]
        if late
        else []
    )
    cautions += [
        Message("The account first differs from the backtest on {day}: {causes}.", day=day, causes=causes[day])
        for day in earlier[:1]
    ]
    return runner.save(
        today, name, by, version, Findings(summary, tables, cautions, templates=templates_in(rows)), "paper"
    )
