"""`finance`, with those of JoinQuant's further tables that the store can fill."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.joinquant.lists import get_all_securities
from stock_assets.analyzer.trading.scripts.query import Query, Table
from stock_assets.analyzer.trading.scripts.securities import code_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.datasets.batches.columns import floats
from stock_assets.text.messages import Message

Columns = dict[str, np.ndarray]
_DIVIDENDS = """SELECT symbol, ex_date, record_date, if(month(plan_date) % 3 = 0 AND plan_date = last_day(plan_date),
    plan_date, NULL) AS report_date, cash, bonus_shares FROM corporate_actions WHERE kind = 'dividend' ORDER BY 2, 1"""
_NORTHBOUND = "SELECT * FROM bshgt ORDER BY trade_date, channel"
# Each channel's daily quota, in 100 million CNY, was raised from the first to the second on this day.
_QUOTAS = (130, 520)
_QUOTA_RAISED = np.datetime64("2018-05-01")
_HUNDRED_MILLIONS = 1e8


@once_for_a_market
def _all_dividends(market: Market) -> Columns:
    table = market.query(_DIVIDENDS, {}, ("corporate_actions",))
    if not table.num_rows:
        raise Stop(Message("The store has no dividends. `stock-assets setup` fetches them."))
    ex_dates = table["ex_date"].to_numpy()
    eves = market.sessions[(market.sessions.searchsorted(ex_dates) - 1).clip(0)]
    recorded = table["record_date"].to_numpy()
    stocks = market.stocks_of(table["symbol"])
    # The shares that were paid are those of the last bar before the ex-date.
    last_days = market.panel.days.searchsorted(ex_dates) - 1
    shares = np.full(len(stocks), np.nan)
    for day in np.unique(last_days[last_days >= 0]).tolist():
        shares[last_days == day] = current().fundamentals.of_formula("TOTAL_SHARES", day, stocks[last_days == day])
    cash = table["cash"].to_numpy()
    return {
        "code": np.array(list(map(code_of, table["symbol"].to_pylist())), object),
        "report_date": table["report_date"].to_numpy(),
        "a_registration_date": np.where(np.isnat(recorded), eves, recorded),
        "a_xr_date": ex_dates,
        "bonus_ratio_rmb": 10 * cash,
        "bonus_amount_rmb": cash * shares / 1e4,
    }


@once_for_a_market
def _all_northbound(market: Market) -> Columns:
    table = market.query(_NORTHBOUND, {}, ("bshgt",))
    if not table.num_rows:
        raise Stop(Message("The store has no northbound flows, which are the table bshgt."))
    days = table["trade_date"].to_numpy()
    is_shanghai = table["channel"].to_numpy() == "shanghai"
    quota = np.where(days < _QUOTA_RAISED, *_QUOTAS).astype(float)
    return {
        "day": days,
        "link_id": np.where(is_shanghai, 310001, 310002),
        "link_name": np.where(is_shanghai, "沪股通", "深股通").astype(object),
        "buy_amount": floats(table["buy_amount"]) / _HUNDRED_MILLIONS,
        "sell_amount": floats(table["sell_amount"]) / _HUNDRED_MILLIONS,
        "sum_amount": floats(table["amount"]) / _HUNDRED_MILLIONS,
        "quota_daily": quota,
        "quota_daily_balance": quota - floats(table["inflow"]) / _HUNDRED_MILLIONS,
    }


def _through(columns: Columns, name: str, day: int) -> Columns:
    known = columns[name].searchsorted(current().clock.dates(day, 1)[0], "right")
    return {name: column[:known] for name, column in columns.items()}


def _dividends() -> Columns:
    """The day of a dividend's announcement is not stored, so each is known from its ex-date."""
    clock = current().clock
    return _through(_all_dividends(clock.market), "a_xr_date", clock.last_opened)


def _northbound() -> Columns:
    clock = current().clock
    return _through(_all_northbound(clock.market), "day", clock.last_closed)


def _listings() -> Columns:
    stocks = get_all_securities()
    start_dates = np.array(stocks["start_date"].tolist(), "M8[D]")
    return {"code": stocks.index.to_numpy(), "name": stocks["name"].to_numpy(), "start_date": start_dates}


class Finance:
    STK_XR_XD = Table(
        "finance.STK_XR_XD",
        ("code", "report_date", "a_registration_date", "a_xr_date", "bonus_ratio_rmb", "bonus_amount_rmb"),
    )
    STK_ML_QUOTA = Table(
        "finance.STK_ML_QUOTA",
        (
            "day",
            "link_id",
            "link_name",
            "buy_amount",
            "sell_amount",
            "sum_amount",
            "quota_daily",
            "quota_daily_balance",
        ),
    )
    STK_LIST = Table("finance.STK_LIST", ("code", "name", "start_date"))

    def run_query(self, query_object: Query) -> pd.DataFrame:
        """Returns the rows of one table that are known now."""
        (table,) = query_object.tables
        if table not in _READERS:
            raise TypeError(Message("A query of {table} is for `get_fundamentals`.", table=table))
        columns = _READERS[table]()
        is_known = np.ones(len(next(iter(columns.values()))), bool)

        def read(_: str, name: str) -> np.ndarray:
            if len(is_known) and pd.isna(columns[name]).all():
                current().caution(Message("The store has no values of {name}.", name=".".join((table, name))))
            return columns[name]

        return query_object.run(read, is_known)

    def __getattr__(self, name: str) -> Table:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Stop(not_offered(f"finance.{name}", (f"finance.{table}" for table in TABLES)))


_READERS: dict[str, Callable[[], Columns]] = {
    "finance.STK_XR_XD": _dividends,
    "finance.STK_ML_QUOTA": _northbound,
    "finance.STK_LIST": _listings,
}
TABLES = {name: table for name, table in vars(Finance).items() if isinstance(table, Table)}
finance = Finance()
