"""What was known of a company on each bar: its reports, its share counts and its dividend yield."""

import duckdb
import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.fields import FIELDS
from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.dated import Dated, Runs, bar_keys, in_force
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.splits import splits_of
from stock_assets.datasets import origins
from stock_assets.datasets.batches.columns import floats, nullable
from stock_assets.datasets.valuation import (
    CHOSEN_SHARES,
    DIVIDEND_YIELD,
    SHARE_PERIODS,
    STATED_SHARES,
    TRAILING_DIVIDENDS,
)
from stock_assets.text.bundled import sql_text

# A report is used for this many days after its period ends, and a quote for this many after its day.
# An annual report is still the newest until the end of April in the year after next.
REPORT_DAYS = 500
QUOTE_DAYS = 30
_QUOTED_SHARES = """SELECT symbol, trade_date AS since, trade_date AS dated,
    nullif(total_value, 0) / price AS TOTAL_SHARES, nullif(float_value, 0) / price AS FLOAT_SHARES
    FROM realtime WHERE total_value > 0"""
_PUBLISHED = "published_valuation"


def reports(market: Market, names: list[str]) -> Columns:
    query = sql_text("analysis/newest_figures").format(columns=", ".join(f'{name} AS "{name}"' for name in names))
    return _as_known(market, Dated.read(market, query, origins.REPORTS.tables), names, REPORT_DAYS)


def shares(market: Market, names: list[str]) -> Columns:
    """Takes each bar's counts as `valuation` has them, or else from the last quote or report."""
    columns = dict.fromkeys(names, market.nothing)
    if not {_PUBLISHED, "share_changes"}.isdisjoint(market.stored):
        columns = _counted_shares(market, names)
    for table, load in (("realtime", _quoted_shares), ("finance", reports)):
        if table in market.stored and any(np.isnan(column).any() for column in columns.values()):
            other = load(market, names)
            columns = {name: np.where(np.isnan(columns[name]), other[name], columns[name]) for name in names}
    return columns


def dividend_yield(market: Market, names: list[str]) -> Columns:
    trailing = Dated.read(market, TRAILING_DIVIDENDS, ("corporate_actions", "stock_list"))
    columns = trailing.on_bars(market, "trailing_cash") | {"close": market.field("CLOSE")}
    columns |= _published(market, _PUBLISHED, {"dividend_yield_pct": "dividend_yield_pct"})
    return _by_sql(f'SELECT {DIVIDEND_YIELD} AS "DIVIDEND_YIELD_PCT" FROM bars', "bars", columns)


def _counted_shares(market: Market, names: list[str]) -> Columns:
    periods = Dated.read(market, SHARE_PERIODS, ("share_changes", "corporate_actions"))
    stated = _published(market, f"kline JOIN {_PUBLISHED} AS published USING (symbol, trade_date)", STATED_SHARES)
    restated = [_changes(column) for column in stated.values() if _PUBLISHED in market.stored]
    runs = Runs.of(market, periods.keys, *(bar_keys(market, rows) for rows in restated))
    places = in_force(periods.keys, runs.keys)
    counts = {name: column[runs.rows] for name, column in stated.items()}
    counts["changed_total"] = periods.values("total_shares")[places]
    counts["changed_float"] = np.where(
        np.isnan(counts["changed_total"]), np.nan, periods.values("float_shares")[places]
    )
    listed = ", ".join(f'{name} AS "{name}"' for name in names)
    chosen = _by_sql(f"SELECT {listed} FROM ({CHOSEN_SHARES})", "both_counts", counts)
    return {name: runs.spread(values) for name, values in chosen.items()}


def _published(market: Market, rows: str, expressions: dict[str, str]) -> Columns:
    if _PUBLISHED not in market.stored:
        return dict.fromkeys(expressions, market.nothing)
    return market.columns(rows, expressions, (_PUBLISHED,))


def _changes(column: np.ndarray) -> np.ndarray:
    """Returns the rows whose value is not that of the row before. As bits, one NaN equals another."""
    bits = column.view(np.int64)
    return np.flatnonzero(bits[1:] != bits[:-1]) + 1


def _by_sql(query: str, table: str, columns: Columns) -> Columns:
    """Applies a rule of the view `valuation` to arrays, so that the rule is written only once."""
    with duckdb.connect() as duck:
        duck.register(table, pa.table({name: nullable(column) for name, column in columns.items()}))
        result = duck.sql(query).to_arrow_table()
    return {name: floats(result[name]) for name in result.column_names}


def _quoted_shares(market: Market, names: list[str]) -> Columns:
    quotes = market.cache.query_blocks(_QUOTED_SHARES, ("realtime",))
    return _as_known(market, Dated.of(market, quotes), names, QUOTE_DAYS)


def _as_known(market: Market, dated: Dated, names: list[str], most_days: int) -> Columns:
    """Returns the figures known on each bar. Share counts and figures per share are adjusted for later bonus issues."""
    if not len(dated.keys):
        return dict.fromkeys(names, market.nothing)
    carried = [name for name in names if FIELDS[name].power]
    as_at = dated.keys_by("dated")
    expiries = as_at[:-1] + most_days + 1
    runs = Runs.of(market, dated.keys, expiries, *([splits_of(market).changes] if carried else []))
    places = in_force(dated.keys, runs.keys)
    places[runs.keys - as_at[places] > most_days] = -1
    figures = {name: dated.values(name)[places] for name in names}
    known = np.flatnonzero(places >= 0)
    for name in carried:
        # Earnings per share are restated for a bonus issue that precedes the announcement.
        since = dated.keys if name == "EPS" else as_at
        growth = splits_of(market).growth(since[places[known]], runs.keys[known])
        figures[name][known] *= growth ** -FIELDS[name].power
    return {name: runs.spread(values) for name, values in figures.items()}
