"""The page of a stock, an index, a fund or a bond, as it was known on a day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import Panel
from stock_assets.analyzer.formula.graph import ancestry, fields_of
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL
from stock_assets.config.studies import Values
from stock_assets.market.indices import INDEX_NICKNAMES
from stock_assets.market.symbols import kind_of
from stock_assets.reports.chart import IN_YUAN, INDICATORS, PRICES, candles
from stock_assets.reports.figures import figure, line
from stock_assets.reports.page import Page
from stock_assets.research.runner import StudyRunner
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MARKETS = {"stock": "stock", "index": "index", "fund": "fund", "convertible": "bond"}
_MINUTE_DAYS = 14
_OF_BARS = (*PRICES, "volume", "amount", "adj_factor")
_TITLES = {
    "qfq": Message("Prices are adjusted to the level of the last bar"),
    "hfq": Message("Prices are adjusted to the level of the first stored bar"),
    "none": Message("Prices are as traded, and so are the indicators at each bar's own level"),
}
_MINUTES = """FROM minute_kline WHERE symbol = $symbol QUALIFY level = min(level) OVER () ORDER BY bar_time"""
_VALUATION = """SELECT trade_date, total_value, float_value, turnover_pct, pe_ttm, pb FROM valuation
    WHERE symbol = $symbol ORDER BY 1"""
# These are of all stocks, so that one entry of the cache serves every page. A row is known from `_since` to `_until`.
_REPORTS = """SELECT report_date, visible_date, revenue, net_profit, eps, roe_pct, gross_margin_pct, revenue_growth_pct,
    profit_growth_pct, symbol, visible_date AS _since, until_date AS _until FROM finance_pit ORDER BY symbol, 1 DESC"""
_ACTIONS = """SELECT ex_date, cash AS cash_per_share, bonus_shares, rights_shares, rights_price, source,
    symbol, ex_date AS _since, NULL::DATE AS _until FROM corporate_actions ORDER BY symbol, 1 DESC"""


@dataclass(frozen=True)
class ChartOptions:
    period: Literal["day", "week", "minute"] = "day"
    adjust: Literal["qfq", "hfq", "none"] = "qfq"
    indicators: Sequence[str] = ("MA", "MACD")
    formula: str | None = None
    bars: int = 250
    # These are a backtest's, of any symbols.
    trades: pa.Table | None = None


Columns = dict[str, np.ndarray]


def _weekly(daily: Columns) -> Columns:
    """Each week's prices are at the level of its last day."""
    # Day 0 was a Thursday.
    weeks = (daily["trade_date"].astype(int) + 3) // 7
    factor = daily["adj_factor"]
    starts = np.flatnonzero(np.diff(weeks, prepend=-1))
    ends = np.append(starts[1:], len(weeks)) - 1
    adjusted = {name: daily[name] * factor for name in PRICES}
    prices = (
        adjusted["open"][starts],
        np.maximum.reduceat(adjusted["high"], starts),
        np.minimum.reduceat(adjusted["low"], starts),
        adjusted["close"][ends],
    )
    return {
        "trade_date": daily["trade_date"][ends],
        "adj_factor": factor[ends],
        **{name: values / factor[ends] for name, values in zip(PRICES, prices, strict=True)},
        **{name: np.add.reduceat(daily[name], starts) for name in ("volume", "amount")},
    }


def _by_minute(runner: StudyRunner, symbol: str, daily: Columns, version: int) -> Columns:
    last = daily["trade_date"][-1].item()
    table = runner.reader.over(last - timedelta(_MINUTE_DAYS), last, version)(_MINUTES, {"symbol": symbol})
    if not table.num_rows:
        raise StockAssetsError(
            Message(
                "No minute bars of {symbol} are stored near {last}. Add it to `watchlist` in config.json, or import "
                "them.",
                symbol=symbol,
                last=last,
            )
        )
    days = table["trade_date"].to_numpy()
    return {
        "time": np.char.replace(table["bar_time"].to_numpy().astype("M8[m]").astype(str), "T", " "),
        "trade_date": days,
        "adj_factor": daily["adj_factor"][np.searchsorted(daily["trade_date"], days)],
        **{name: np.asarray(table[name], float) for name in (*PRICES, "volume", "amount")},
    }


def _evaluated(formulas: dict[str, str], bars: Columns, library: Library) -> Columns:
    """Runs the formulas over weekly or minute bars, which have only the fields of a bar."""
    nodes = list(map(library.node, formulas.values()))
    count = len(bars["close"])
    is_across = any(node.op >= FIRST_CROSS_SECTIONAL for node in ancestry(nodes))
    if is_across or not set(fields_of(nodes)) <= set(map(str.upper, _OF_BARS)):
        raise StockAssetsError(
            Message("On weekly and minute bars, a formula can use only their prices, volume and amount.")
        )
    panel = Panel.of_days(np.arange(count).astype("M8[D]"))
    values = Evaluator(panel, lambda name: np.ascontiguousarray(bars[name.lower()], float))(
        nodes, panel.select(range(count))
    )
    return dict(zip(formulas, values, strict=True))


def _name(runner: StudyRunner, symbol: str, day: date, version: int) -> str:
    if kind_of(symbol) != "stock":
        query = "SELECT name FROM bond_terms WHERE symbol = $symbol"
        values = {}
    else:
        query = f"SELECT name FROM ({sql_text('analysis/names_on_day')}) WHERE symbol = $symbol"
        values = {"day": day}
    names = runner.reader.over(version=version)(query, {"symbol": symbol, **values})["name"].drop_null().to_pylist()
    return next(iter(names), INDEX_NICKNAMES.get(symbol, "").partition(" ")[0])


def security_page(runner: StudyRunner, symbol: str, day: date | None, options: ChartOptions) -> Page:
    lines = {name: name for indicator in options.indicators for name in INDICATORS[indicator]}
    lines |= {"formula": options.formula} if options.formula else {}
    columns = {name: name for name in (*_OF_BARS, "returns")} | (lines if options.period == "day" else {})
    study = Values(columns=columns, symbols=[symbol], start=None, end=day, market=MARKETS[str(kind_of(symbol))])  # type: ignore[arg-type]
    version, findings = runner.find(study)
    daily = {name: findings.tables["values"][name].to_numpy() for name in ("trade_date", *columns)}
    if options.period == "day":
        bars = daily
    elif options.period == "week":
        bars = _weekly(daily)
    else:
        bars = _by_minute(runner, symbol, daily, version)
    if options.period != "day" and lines:
        bars |= _evaluated(lines, bars, Library(runner.settings.factors))
    factor = bars["adj_factor"]
    last = daily["trade_date"][-1].item()
    level = {"qfq": factor / factor[-1], "hfq": factor, "none": 1}[options.adjust]
    drawn = {
        "time": bars.get("time", bars["trade_date"].astype(str)),
        "trade_date": bars["trade_date"],
        "step": (factor / np.append(factor[0], factor[:-1])).round(9),
        **{name: bars[name] * (level if name in IN_YUAN else 1) for name in (*PRICES, "volume", *lines)},
    }
    shown = pa.table({name: values[-options.bars :] for name, values in drawn.items()})
    trades = options.trades and options.trades.filter(np.asarray(options.trades["symbol"]) == symbol)
    chart = candles(_TITLES[options.adjust], shown, options.indicators, options.formula, trades, f"/explain/{symbol}/")
    headlines = {
        "day": last,
        "close": daily["close"][-1],
        "return_pct": 100 * daily["returns"][-1],
        "amount": daily["amount"][-1],
    }
    subject = f"{_name(runner, symbol, last, version)} {symbol}".strip()
    page = Page("", version, headlines, [chart], cautions=findings.cautions, subject=subject, day=last)
    if day and last < day and runner.clock.calendar.is_open(day):
        page.note = Message("It has no bar on {day}, so this is its last before that.", day=day)
    if trades is not None:
        page.tables[Message("The backtest's trades")] = trades.drop_columns("symbol")[::-1]
    if kind_of(symbol) == "stock":
        _add_fundamentals(runner, page, symbol, shown["trade_date"][0].as_py(), last)
    return page


def _add_fundamentals(runner: StudyRunner, page: Page, symbol: str, first: date, last: date) -> None:
    stored = runner.reader.store.catalog.datasets(page.version)
    if not stored.isdisjoint(("published_valuation", "share_changes")):
        valuation = runner.reader.over(first, last, page.version)(_VALUATION, {"symbol": symbol})
        newest = valuation[-1:].to_pylist()[0] if valuation.num_rows else {}
        known = {name: value for name, value in newest.items() if value is not None and newest["trade_date"] == last}
        page.headlines = {**page.headlines, **{name: known[name] for name in known if name != "trade_date"}}
        page.figures += [
            figure(title, line(name, *valuation.select(["trade_date", name]).drop_null().columns), large_axes=["y"])
            for name, title in (
                ("total_value", Message("Market value")),
                ("pe_ttm", Message("Price over the last twelve months' earnings")),
            )
            if name in known
        ]
    cache = CachedReader(runner.reader, page.version)
    since = pc.field("_since")
    until = pc.field("_until")
    is_known = (pc.field("symbol") == symbol) & (since <= last) & (until.is_null() | (until >= last))
    for title, table, rows, advice in (
        (
            Message("Reports, as they were known that day"),
            "finance",
            _REPORTS,
            Message("No report is stored. `stock-assets setup` fetches them."),
        ),
        (
            Message("Dividends and rights issues"),
            "corporate_actions",
            _ACTIONS,
            Message("No corporate action of this stock is stored."),
        ),
    ):
        page.tables[title] = (
            cache.query(rows, {}, (table,)).filter(is_known).drop_columns(["symbol", "_since", "_until"])
        )
        page.if_empty[title] = advice
        page.sources[title] = [table]
