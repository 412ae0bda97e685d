"""Reading the fields of each origin. Their names come from declarations, and never from a formula's text."""

from collections.abc import Callable

import numpy as np

from stock_assets.analyzer.formula.fields import BOARD_FIELDS, FIELDS, all_fields, text_of, with_text
from stock_assets.analyzer.formula.terms import FACTOR, STARTS_LATE
from stock_assets.analyzer.panel import bonds, labels
from stock_assets.analyzer.panel.actions import Splits
from stock_assets.analyzer.panel.dated import Dated, bar_keys, in_force
from stock_assets.analyzer.panel.groups import in_index, index_weight, industries
from stock_assets.analyzer.panel.index import index_series
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.listing import is_delisting, list_days, starts_late
from stock_assets.analyzer.panel.market import Columns, Loader, Market
from stock_assets.analyzer.panel.next_limits import next_limit_fields
from stock_assets.datasets import dataset_named, origins
from stock_assets.datasets.origins import Origin
from stock_assets.datasets.valuation import WITHOUT_DIVIDENDS
from stock_assets.market.symbols import BOARDS
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A report is used for this many days after its period ends, and a quote for this many after its day.
# An annual report is still the newest until the end of April in the year after next.
REPORT_DAYS = 500
QUOTE_DAYS = 30
_LIMITS = {
    "LIMIT_UP": "closed_at = 'up'",
    "LIMIT_DOWN": "closed_at = 'down'",
    "LIMITS_KNOWN": "status IN ('limited', 'no_limit')",
}
_QUOTED_SHARES = """SELECT symbol, trade_date AS since, trade_date AS dated,
    nullif(total_value, 0) / price AS TOTAL_SHARES, nullif(float_value, 0) / price AS FLOAT_SHARES
    FROM realtime WHERE total_value > 0"""


def _by_day(table: str, expression: Callable[[str], str] = str) -> Loader:
    def load(market: Market, names: list[str]) -> Columns:
        columns = ", ".join(f'{expression(name)} AS "{name}"' for name in names)
        return market.aligned(f"SELECT symbol, trade_date, {columns} FROM {table}")

    return load


def _steps(market: Market, names: list[str]) -> Columns:
    columns = {FACTOR: market.factor} | ({STARTS_LATE: starts_late(market)} if STARTS_LATE in names else {})
    if columns.keys() >= set(names):
        return columns
    edges = market.panel.edges
    rows = np.arange(len(market.panel))
    start = np.repeat(edges[:-1], np.diff(edges))
    last_gap = np.maximum.accumulate(np.where(market.follows_gap, rows, 0))
    since_gap = np.where(last_gap > start, rows - last_gap, np.nan)
    return columns | {"BARS": rows - start + 1.0, "BARS_SINCE_GAP": since_gap}


def _as_known(market: Market, dated: Dated, names: list[str], most_days: int) -> Columns:
    """Returns the figures known on each bar. Share counts and figures per share are adjusted for later bonus issues."""
    if not len(dated.keys):
        return dict.fromkeys(names, market.nothing)
    keys = bar_keys(market)
    as_at = dated.keys_by("dated")
    places = in_force(dated.keys, keys)
    places[keys - as_at[places] > most_days] = -1
    columns = {name: dated.values(name)[places] for name in names}
    carried = [name for name in names if FIELDS[name].power]
    if carried:
        rows = np.flatnonzero(places >= 0)
        splits = Splits(market)
        growth = splits.growth(as_at[places[rows]], keys[rows])
        for name in carried:
            # Earnings per share are restated for a bonus issue that precedes the announcement.
            field_growth = splits.growth(dated.keys[places[rows]], keys[rows]) if name == "EPS" else growth
            columns[name][rows] *= field_growth ** -FIELDS[name].power
    return columns


def _reports(market: Market, names: list[str]) -> Columns:
    query = sql_text("analysis/newest_figures").format(columns=", ".join(f'{name} AS "{name}"' for name in names))
    return _as_known(market, Dated.read(market, query, origins.REPORTS.tables), names, REPORT_DAYS)


def _shares(market: Market, names: list[str]) -> Columns:
    """Takes each bar's counts from `valuation`, or else from the last quote or report."""
    columns = dict.fromkeys(names, market.nothing)
    if not {"published_valuation", "share_changes"}.isdisjoint(market.stored):
        columns = _by_day(f"({WITHOUT_DIVIDENDS})")(market, names)
    for table, load in (("realtime", _quoted_shares), ("finance", _reports)):
        if table in market.stored and any(np.isnan(column).any() for column in columns.values()):
            other = load(market, names)
            columns = {name: np.where(np.isnan(columns[name]), other[name], columns[name]) for name in names}
    return columns


def _quoted_shares(market: Market, names: list[str]) -> Columns:
    return _as_known(market, Dated.read(market, _QUOTED_SHARES), names, QUOTE_DAYS)


def _returns(market: Market, names: list[str]) -> Columns:
    close = market.field("CLOSE")
    if market.instrument is STOCKS:
        reference = market.aligned("SELECT symbol, trade_date, reference FROM reference_prices")["reference"]
    else:
        published = market.aligned(f"SELECT symbol, trade_date, pre_close FROM {market.instrument.bars}")["pre_close"]
        reference = np.where(
            published > 0, published, np.where(market.follows_gap, np.nan, np.roll(close, 1) / market.step)
        )
    return {"RETURNS": close / reference - 1}


def _longhubang(market: Market, names: list[str]) -> Columns:
    """A stock that is not on a day's list has 0, but a day with no list at all is unknown."""
    listed = market.aligned(sql_text("analysis/longhubang_by_day"))
    days = market.query("SELECT DISTINCT trade_date FROM longhubang", {})["trade_date"].to_numpy()
    otherwise = np.where(np.isin(market.panel.days, days), 0, np.nan)[market.panel.day]
    return {name: np.where(listed["ON_LONGHUBANG"] == 1, listed[name], otherwise) for name in names}


def _not_given(market: Market, names: list[str]) -> Columns:
    raise StockAssetsError(Message("{names} is only for a study that is handed a frame.", names=names[0]))


def _listing(market: Market, names: list[str]) -> Columns:
    return {name: list_days(market) if name == "LIST_DAYS" else is_delisting(market) for name in names}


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
    chosen = market.query("SELECT DISTINCT factor FROM model_choice WHERE factor IS NOT NULL", {})["factor"].to_pylist()
    cases = " ".join(f"WHEN '{name}' THEN {signed_column(name)}" for name in chosen) or "WHEN '' THEN NULL::DOUBLE"
    rows = "factors JOIN (SELECT trade_date, factor AS _chosen FROM model_choice) USING (trade_date)"
    return market.aligned(f'SELECT symbol, trade_date, CASE _chosen {cases} END AS "MODEL_CHOICE" FROM {rows}')


def _of_columns(market: Market, names: list[str]) -> Columns:
    """Loads columns of one table. A table that has a single row for each day gives all stocks that value."""
    fields = all_fields()
    table = fields[names[0]].table
    if dataset_named(table).is_published_next_day:
        pairs = ", ".join(f"('{market.calendar.shift(day, -1)}', '{day}')" for day in market.panel.days.tolist())
        table = f"""(SELECT * REPLACE (known_on::DATE AS trade_date)
            FROM {table} JOIN (VALUES {pairs}) AS days(day, known_on) ON trade_date = day::DATE)"""
    elif fields[names[0]].is_market_wide:
        table = f"{table} JOIN (SELECT symbol, trade_date FROM {market.instrument.bars}) USING (trade_date)"
    return _by_day(table, lambda name: f'"{fields[name].column}"')(market, names)


LOADERS: dict[Origin, Loader] = {
    origins.BARS: lambda market, names: _by_day(market.instrument.bars)(market, names),
    origins.STEPS: _steps,
    origins.LIMITS: _by_day("price_limits", lambda name: _LIMITS.get(name, name)),
    origins.FLOWS: _by_day("zjlrqs", lambda name: name.removeprefix("FLOW_")),
    origins.REPORTS: _reports,
    origins.SHARES: _shares,
    origins.DIVIDENDS: _by_day("valuation"),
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
