"""Filling in what a user's list of holdings does not say, from the bars and the strategy."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.formula.graph import fields_of
from stock_assets.analyzer.panel.delistings import delisted_days
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import table_of
from stock_assets.analyzer.trading.account import named
from stock_assets.analyzer.trading.kernels.state import EXIT, NOT_CHOSEN, REASONS
from stock_assets.analyzer.trading.trader import Trader
from stock_assets.config.studies import Strategy
from stock_assets.datasets.batches.columns import floats
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_NEEDED_BY = {
    "entry_price": (("stop_loss_pct", "take_profit_pct"), "ENTRY_PRICE", "`entry_price` or 成本价"),
    "entry_date": (("hold_days",), "DAYS_HELD", "`entry_date` or 买入日期"),
    "high_since_entry": (("trailing_stop_pct",), "HIGH_SINCE_ENTRY", "`entry_date` or 买入日期"),
}


def completed(
    market: Market, study: Strategy, trader: Trader | None, file_holdings: pa.Table
) -> tuple[pa.Table, list[str]]:
    """Returns the holdings at the market's last close, and cautions. Those with no bars are left out."""
    is_known = market.stocks_of(file_holdings["symbol"]) >= 0
    day = len(market.panel.days) - 1
    cautions: list[str] = []
    others = file_holdings["symbol"].filter(~is_known).to_pylist()
    if others:
        cautions.append(
            Message(
                "These holdings are not among the stored {instrument}, so they are left alone, and do not count as "
                "equity: {others}.",
                instrument=market.instrument.plural,
                others=", ".join(others[:20]),
            )
        )
    file_holdings = file_holdings.filter(is_known)
    stocks = market.stocks_of(file_holdings["symbol"])
    is_gone = (delisted_days(market)[stocks] <= day) & (market.row_at[day, stocks] < 0)
    is_gone &= ~np.isin(np.asarray(file_holdings["symbol"]), list(study.mergers))
    gone = file_holdings["symbol"].filter(is_gone).to_pylist()
    if gone:
        cautions.append(
            Message("These holdings are delisted, and do not count as equity: {gone}.", gone=", ".join(gone[:20]))
        )
    file_holdings = file_holdings.filter(~is_gone)
    stocks = market.stocks_of(file_holdings["symbol"])
    dates = file_holdings["entry_date"].to_numpy()
    is_later = dates > market.panel.days[day]
    if is_later.any():
        symbol = file_holdings["symbol"].filter(is_later)[0]
        bought = dates[is_later][0]
        raise StockAssetsError(
            Message(
                "{symbol} was bought on {bought}, after {days}.",
                symbol=symbol,
                bought=bought,
                days=market.panel.days[day],
            )
        )
    entered = np.where(np.isnat(dates), day + 1, np.searchsorted(market.panel.days, dates))
    highs = floats(file_holdings["high_since_entry"])
    paid = floats(file_holdings["entry_price"])
    # A table that has the highs is one of ours, whose prices follow ex-dates already.
    paid, was_adjusted = _at_todays_level(market, stocks, np.where(np.isnan(highs), entered, day + 1), paid)
    adjusted = file_holdings["symbol"].filter(was_adjusted).to_pylist()
    if adjusted:
        cautions.append(
            Message(
                "These entry prices look as paid before an ex-date, and are adjusted for it: {adjusted}.",
                adjusted=", ".join(adjusted[:20]),
            )
        )
    highs = np.where(np.isnan(highs), highs_since(market, study, stocks, entered, paid), highs)
    holdings = table_of(
        symbol=file_holdings["symbol"],
        shares=floats(file_holdings["shares"]),
        price=market.field("CLOSE")[market.panel.stock_edges[stocks + 1] - 1],
        entry_date=file_holdings["entry_date"],
        entry_price=paid,
        high_since_entry=highs,
        leaving=file_holdings["leaving"]
        if "leaving" in file_holdings.column_names
        else _leaving(trader, stocks, entered, day),
    )
    read = fields_of(trader.signals.nodes.values()) if trader else []
    for column, (options, name, headers) in _NEEDED_BY.items():
        needs = [*study.uses(*options), *([name] if name in read else [])]
        if needs and holdings[column].null_count:
            symbol = holdings["symbol"].filter(pc.is_null(holdings[column]))[0]
            raise StockAssetsError(
                Message(
                    "The strategy has {needs}, and {symbol} lacks what that needs: a column {headers}.",
                    needs=needs[0],
                    symbol=symbol,
                    headers=headers,
                )
            )
    return holdings, cautions


def _at_todays_level(
    market: Market, stocks: np.ndarray, entered: np.ndarray, paid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some brokers adjust the cost for ex-dates. The price on the day of the purchase shows whether this one has."""
    lasts = market.panel.stock_edges[stocks + 1] - 1
    edges = market.panel.stock_edges
    rows = market.panel.first_rows(edges[stocks], edges[stocks + 1], entered).clip(max=lasts)
    level = market.factor[rows] / market.factor[lasts]
    traded = (market.field("HIGH")[rows] + market.field("LOW")[rows]) / 2
    is_as_paid = np.abs(paid - traded) < np.abs(paid - traded * level) - 1e-9
    return np.where(is_as_paid, paid * level, paid), is_as_paid


def highs_since(
    market: Market, study: Strategy, stocks: np.ndarray, entered: np.ndarray, paid: np.ndarray
) -> np.ndarray:
    """Of the day of a purchase after the open, only the close is sure to have come later."""
    rows = market.row_at[:, stocks]
    days = np.arange(len(market.panel.days))[:, None]
    is_late = bool(study.uses("fill", "buy_limit", "buy_trigger"))
    seen = np.where(is_late & (days == entered), market.field("CLOSE")[rows], market.field("HIGH")[rows])
    adjusted = np.where((rows >= 0) & (days >= entered), seen * market.factor[rows], np.nan)
    highs = np.fmax.reduce(adjusted, axis=0) / market.factor[market.panel.stock_edges[stocks + 1] - 1]
    return np.where(np.isnan(highs), np.nan, np.fmax(highs, paid))


def _leaving(trader: Trader | None, stocks: np.ndarray, entered: np.ndarray, day: int) -> pa.Array:
    """A sale that could not be made is ordered again, so a holding that should have gone by now is leaving."""
    reasons = np.zeros(len(stocks))
    if trader and trader.signals.wants_nothing(day):
        reasons[:] = NOT_CHOSEN
    elif trader and not trader.study.uses("entry", "enhance"):
        reasons[_is_not_chosen(trader, stocks, entered, day)] = NOT_CHOSEN
    if trader:
        reasons[trader.signals.has_exited(stocks, entered, day)] = EXIT
    return named(REASONS, reasons)


def _is_not_chosen(trader: Trader, stocks: np.ndarray, entered: np.ndarray, day: int) -> np.ndarray:
    """Tells which holdings neither the last rebalance would keep, nor one that the user may have asked for since."""
    for last in trader.rebalances[trader.rebalances <= day][::-1].tolist():
        if not trader.signals.unknown_on(last):
            break
    else:
        return np.zeros(len(stocks), bool)
    kept_days = trader.signals.kept_on(np.arange(last, day + 1), trader.study)
    is_from_before = entered <= last + 1
    return np.where(is_from_before, ~np.isin(stocks, kept_days[0]), ~np.isin(stocks, kept_days))
