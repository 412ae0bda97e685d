"""Tomorrow's orders: whether the data is fit to trade on, and what it then says."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import fields_of
from stock_assets.analyzer.panel.instruments import INSTRUMENTS
from stock_assets.analyzer.requirements import nodes_of, tables_of
from stock_assets.analyzer.studies.context import Findings
from stock_assets.config.studies import Orders
from stock_assets.datasets import dataset_named, origins
from stock_assets.market.calendar import describe_days
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.research.runner import StudyRunner
from stock_assets.research.scripts import with_market
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

_EX_DATES = """SELECT DISTINCT symbol FROM (
    SELECT symbol, ex_date FROM corporate_actions UNION ALL SELECT symbol, ex_date FROM fund_actions
) WHERE ex_date = $day AND symbol IN (SELECT unnest($symbols::VARCHAR[])) ORDER BY 1"""
_WORDS = {
    "buy": Message("buy"),
    "sell": Message("sell"),
    "open": Message("open"),
    "close": Message("close"),
    "vwap": Message("vwap"),
    "limit": Message("limit"),
    "trigger": Message("trigger"),
    "market": Message("market"),
    "script": Message("script"),
    "rebalance": Message("rebalance"),
    "entry": Message("entry"),
    "not_chosen": Message("not chosen"),
    "exit": Message("exit"),
    "hold_days": Message("holding period over"),
    "called": Message("called"),
    "delisting": Message("delisting period"),
    "stop_loss": Message("stop loss"),
    "trailing_stop": Message("trailing stop"),
    "take_profit": Message("take profit"),
}


def _thin_days(runner: StudyRunner, bars: str, first: date, last: date, version: int) -> Iterator[str]:
    """An import is not checked against the stock list, so a day can lack a whole exchange and not be held."""
    gate = runner.settings.gate
    limits = {"share": gate.max_missing_pct / 100, "least": gate.min_rejected_rows}
    query = sql_text("views/thin_exchanges").format(bars=bars)
    for row in runner.reader.over(first, last, version)(query, limits).to_pylist():
        yield (
            Message(
                "{bars} has only {count:,} bars of {exchange} on {trade_date}, after {before:,} the day before. "
                "If the others were halted, raise `gate.max_missing_pct`.",
                bars=bars,
                count=row["bars"],
                exchange=row["exchange"],
                trade_date=row["trade_date"],
                before=row["before"],
            )
        )


def obstacles(runner: StudyRunner, study: Orders, day: date, since: date | None = None) -> Iterator[str]:
    """Says what is held or stale among the data behind a day's orders, or behind any day's from `since` on."""
    store = runner.reader.store
    study = with_market(store.home, study)
    settings = runner.settings
    clock = runner.clock
    catalog = store.catalog
    version = store.catalog.checked_version(runner.as_of)
    if not clock.calendar.is_open(day):
        yield Message("The market was closed on {day}. Give the trading day at whose close to decide.", day=day)
    if day > clock.last_finished_day:
        yield Message(
            "{day} has not finished. The last finished day is {last_finished_day}.",
            day=day,
            last_finished_day=clock.last_finished_day,
        )
    nodes = nodes_of(study, settings)
    before = clock.calendar.shift(day, -1)
    bars = [part.bars for part in INSTRUMENTS[study.market_name].parts]
    bars = [name for name in bars if catalog.is_written(name, version)] or bars[:1]
    read = {
        table
        for field in map(field_named, fields_of(nodes))
        if field.origin is not origins.BARS
        for table in field.tables
    }
    read &= set(tables_of(study, settings))
    first = clock.calendar.shift(since or day, -max(map(bars_needed, nodes), default=1))
    for dataset in map(dataset_named, [*bars, *sorted(read - set(bars))]):
        if not dataset.is_by_day or dataset.layer == "analysis":
            continue
        name = dataset.name
        due = before if dataset.is_published_next_day else day
        # Verdicts have no versions.
        verdicts = catalog.verdicts(name, first, due) if version == catalog.version() else {}
        held = [verdict for verdict in verdicts.values() if verdict.state == "held"]
        if held:
            yield Message(
                "{name} is held on {days}: {reason}.",
                name=name,
                days=describe_days((verdict.day for verdict in held), 3),
                reason=held[-1].reason,
            )
        rows = catalog.rows_by_day(name, last=due, version=version)
        usual = rows.get(clock.calendar.shift(due, -1), 0)
        if (
            due not in rows
            and (name in bars or usual)
            and not (due in verdicts and verdicts[due].state == "empty" and name not in bars)
        ):
            newest = Message(" Its newest day before that is {rows}.", rows=max(rows)) if rows else ""
            older = (
                Message(" To decide on an earlier day, give it as `date`.")
                if name in bars and bool(rows) and not since
                else ""
            )
            yield Message(
                "{name} is stale: it has nothing for {due}.{newest}{older}",
                name=name,
                due=due,
                newest=newest,
                older=older,
            )
        if name in bars and not study.symbols:
            yield from _thin_days(runner, name, clock.calendar.shift(since or day, -1), day, version)
    staleness = Staleness(store, settings, clock, version)
    for dataset in map(dataset_named, tables_of(study, settings) if version == catalog.version() else ()):
        if dataset.layer == "analysis" and any(stale_day <= day for stale_day in staleness.days(dataset)):
            yield Message("{dataset} is stale. Run `stock-assets refresh`.", dataset=dataset.name)


def require_ready(runner: StudyRunner, study: Orders, day: date, since: date | None = None) -> None:
    obstacle = next(obstacles(runner, study, day, since), None)
    if obstacle:
        raise StockAssetsError(Message("There are no orders after {day}. {obstacle}", day=day, obstacle=obstacle))


def find_orders(runner: StudyRunner, study: Orders, **extras: Any) -> tuple[int, Findings]:
    version, findings = runner.find(study, **extras)
    day = findings.summary["trade_date"]
    symbols = findings.tables["orders"]["symbol"].to_pylist()
    going_ex = runner.reader.over(day, day, version)(_EX_DATES, {"day": day, "symbols": symbols})["symbol"].to_pylist()
    if going_ex:
        findings.cautions.append(
            Message(
                "{day} is an ex-date of {symbols}. The shares and prices here are from before it, so adjust them as "
                "the exchange does. Sell all of a holding that is leaving.",
                day=day,
                symbols=", ".join(going_ex),
            )
        )
    return version, findings


def run_orders(
    runner: StudyRunner, study: Orders, name: str | None, by: Provenance, cautions: list[str], **extras: Any
) -> SavedResult:
    day = study.date or runner.clock.last_finished_day
    study = study.model_copy(update={"date": day, "end": None})
    require_ready(runner, study, day)
    version, findings = find_orders(runner, study, **extras)
    findings.cautions[:0] = cautions
    return runner.save(study, name, by, version, findings)


def as_message(saved: SavedResult, orders: list[dict[str, Any]], most: int = 500) -> str:
    """Returns a paper or a real account's orders as the text of an alert."""
    day = saved.summary["trade_date"]
    count = len(orders) or Message("no")
    if saved.kind == PAPER_DAY:
        heading = Message("{saved} has {count} orders for {day}, on its paper account of CNY {equity:,.0f}.")
        heading = heading.format(saved=saved.name, count=count, day=day, equity=saved.summary["equity"])
    else:
        heading = Message("The account {name} has {count} orders for {day}.", name=saved.name, count=count, day=day)
    lines = [heading]
    for order in orders[:most]:
        price = (
            Message("at the {type}", type=_WORDS[order["type"]])
            if order["price"] is None
            else _WORDS[order["type"]] + f" {order['price']:g}"
        )
        words = (
            order.get("time"),
            _WORDS[order["side"]],
            f"{order['shares']:,.0f}",
            order["symbol"],
            order["name"],
            price,
            Message("({reason})", reason=_WORDS.get(order["reason"], order["reason"])),
        )
        lines.append(joined(" ", filter(None, words)))
    lines += (
        [Message("And {count:,} more: see the asset orders/{saved}.", count=len(orders) - most, saved=saved.name)]
        if len(orders) > most
        else []
    )
    return joined("\n", [*lines, *saved.cautions])
