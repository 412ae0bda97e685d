"""Reading the fields of each origin. Their names come from declarations, and never from a formula's text."""

import numpy as np

from stock_assets.analyzer.formula.fields import BOARD_FIELDS, all_fields, text_of, with_text
from stock_assets.analyzer.formula.terms import FACTOR, STARTS_LATE
from stock_assets.analyzer.panel import bonds, fundamentals, labels
from stock_assets.analyzer.panel.bars import bar_columns, limit_columns
from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.groups import in_index, index_weight, industries
from stock_assets.analyzer.panel.index import index_series
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.listing import delisting_periods, list_days, starts_late
from stock_assets.analyzer.panel.market import Loader, Market
from stock_assets.analyzer.panel.next_limits import next_limit_fields
from stock_assets.datasets import dataset_named, origins
from stock_assets.datasets.origins import Origin
from stock_assets.market.symbols import BOARDS
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def _flows(market: Market, names: list[str]) -> Columns:
    return market.columns("zjlrqs", {name: name.removeprefix("FLOW_") for name in names}, ("zjlrqs",))


def _steps(market: Market, names: list[str]) -> Columns:
    columns = {FACTOR: market.factor} | ({STARTS_LATE: starts_late(market)} if STARTS_LATE in names else {})
    if columns.keys() >= set(names):
        return columns
    edges = market.panel.edges
    rows = np.arange(len(market.panel), dtype=float)
    if "BARS" in names:
        columns["BARS"] = rows - np.repeat(edges[:-1] - 1.0, np.diff(edges))
    if "BARS_SINCE_GAP" in names:
        starts = np.union1d(edges, np.flatnonzero(market.follows_gap))
        last_gaps = np.where(np.isin(starts[:-1], edges), np.nan, starts[:-1])
        columns["BARS_SINCE_GAP"] = rows - np.repeat(last_gaps, np.diff(starts))
    return columns


def _returns(market: Market, names: list[str]) -> Columns:
    close = market.field("CLOSE")
    if market.instrument is STOCKS:
        reference = market.columns("reference_prices", {"reference": "reference"}, ())["reference"]
    else:
        published = bar_columns(market, ["pre_close"])["pre_close"]
        reference = np.where(
            published > 0, published, np.where(market.follows_gap, np.nan, np.roll(close, 1) / market.step)
        )
    returns = np.divide(close, reference, reference)
    returns -= 1
    return {"RETURNS": returns}


def _longhubang(market: Market, names: list[str]) -> Columns:
    """A stock that is not on a day's list has 0, but a day with no list at all is unknown."""
    reads = origins.LONGHUBANG.tables
    expressions = {name: name for name in ("ON_LONGHUBANG", *names)}
    listed = market.columns(f"({sql_text('analysis/longhubang_by_day')})", expressions, reads)
    days = market.query("SELECT DISTINCT trade_date FROM longhubang", {}, reads)["trade_date"].to_numpy()
    otherwise = np.where(np.isin(market.panel.days, days), 0, np.nan)[market.panel.day]
    return {name: np.where(listed["ON_LONGHUBANG"] == 1, listed[name], otherwise) for name in names}


def _not_given(market: Market, names: list[str]) -> Columns:
    raise StockAssetsError(Message("{names} is only for a study that is handed a frame.", names=names[0]))


def _listing(market: Market, names: list[str]) -> Columns:
    columns = {"LIST_DAYS": list_days(market)} if "LIST_DAYS" in names else {}
    if "IS_DELISTING" in names:
        columns["IS_DELISTING"] = delisting_periods(market).on_bars(market, "is_delisting")["is_delisting"]
    return columns


def _index(market: Market, names: list[str]) -> Columns:
    for symbol in {text_of(name)[1] for name in names}:
        series = index_series(market, symbol or market.benchmark)
        market.daily.update({with_text(name, symbol) if symbol else name: values for name, values in series.items()})
    return {name: market.daily[name].on(market.panel.days)[market.panel.day] for name in names}


def _board(market: Market, names: list[str]) -> Columns:
    numbers = {name: [BOARDS.index(board) for board in BOARD_FIELDS[name]] for name in names}
    return {name: np.isin(market.boards, numbers[name]).astype(float)[market.panel.stock] for name in names}


def signed_column(candidate: str) -> str:
    """Returns the SQL for a candidate of `model_choice`, whose form the settings have checked."""
    return f'-"{candidate[1:]}"' if candidate.startswith("-") else f'"{candidate}"'


def _chosen(market: Market, names: list[str]) -> Columns:
    every_choice = "SELECT DISTINCT factor FROM model_choice WHERE factor IS NOT NULL ORDER BY factor"
    chosen = market.query(every_choice, {}, origins.CHOICE.tables)["factor"].to_pylist()
    cases = " ".join(f"WHEN '{name}' THEN {signed_column(name)}" for name in chosen) or "WHEN '' THEN NULL::DOUBLE"
    rows = "factors JOIN (SELECT trade_date, factor AS _chosen FROM model_choice) USING (trade_date)"
    return market.columns(rows, {"MODEL_CHOICE": f"CASE _chosen {cases} END"}, ("factors", "model_choice"))


def _of_columns(market: Market, names: list[str]) -> Columns:
    """Loads columns of one table. A table that has a single row for each day gives all stocks that value."""
    fields = all_fields()
    table = fields[names[0]].table
    expressions = {name: f'"{fields[name].column}"' for name in names}
    if dataset_named(table).is_published_next_day:
        pairs = ", ".join(f"('{market.calendar.shift(day, -1)}', '{day}')" for day in market.panel.days.tolist())
        columns = ", ".join(f'{expression} AS "{name}"' for name, expression in expressions.items())
        days = f"(VALUES {pairs}) AS days(day, known_on)"
        rows = f"{table} JOIN {days} ON trade_date = day::DATE"
        return market.aligned(f"SELECT symbol, known_on::DATE AS trade_date, {columns} FROM {rows}")
    rows = table
    if fields[names[0]].is_market_wide:
        rows = f"{table} JOIN (SELECT symbol, trade_date FROM {market.instrument.bars}) USING (trade_date)"
    return market.columns(rows, expressions, (table,))


LOADERS: dict[Origin, Loader] = {
    origins.BARS: bar_columns,
    origins.STEPS: _steps,
    origins.LIMITS: limit_columns,
    origins.FLOWS: _flows,
    origins.REPORTS: fundamentals.reports,
    origins.SHARES: fundamentals.shares,
    origins.DIVIDENDS: fundamentals.dividend_yield,
    origins.INDUSTRY: industries,
    origins.MEMBERS: lambda market, names: {name: in_index(market, name) for name in names},
    origins.WEIGHTS: lambda market, names: {name: index_weight(market, name) for name in names},
    origins.PUBLISHED_VALUATION: _of_columns,
    origins.MARGIN: _of_columns,
    origins.LIMIT_DETAILS: _of_columns,
    origins.L2_SIGNS: _of_columns,
    origins.INDEX: _index,
    origins.RETURNS: _returns,
    origins.LISTING: _listing,
    origins.BOARD: _board,
    origins.CHOICE: _chosen,
    origins.EXTENSION: _of_columns,
    origins.SIGNAL: _of_columns,
    origins.FRAME: _not_given,
    origins.DATES: labels.dates,
    origins.CODES: labels.codes,
    origins.NAMES: labels.stock_names,
    origins.LONGHUBANG: _longhubang,
    origins.NEXT_LIMITS: next_limit_fields,
    origins.CONVERSION: bonds.conversion,
    origins.CALLS: bonds.is_called,
    origins.BOND_TERMS: bonds.terms,
    # The backtest gives these their values, for what it holds.
    origins.POSITION: lambda market, names: dict.fromkeys(names, market.nothing),
}
