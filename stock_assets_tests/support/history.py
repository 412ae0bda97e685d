"""A small synthetic market with every input that a built-in factor reads, as files to import."""

from datetime import date

import numpy as np
import pandas as pd

from stock_assets.demo.market import synthetic_market
from stock_assets.market.calendar import Calendar, published_holidays

# They reach across a new year, where the store's files are cut.
DAYS = Calendar(*published_holidays()).days(date(2024, 12, 20), date(2026, 1, 7))
_FIGURES = ("n_income_attr_p", "revenue", "total_hldr_eqy_exc_min_int", "total_share", "liqashare", "roe")
_GROWTH = ("grossprofit_margin", "tr_yoy", "netprofit_yoy")
_FLOWS = [f"{side}_{size}_amount" for size in ("sm", "md", "lg", "elg") for side in ("buy", "sell")]


def history(seed=0):
    """Each table has a column `day`, on which its row became known."""
    market = synthetic_market(DAYS)
    random = np.random.default_rng(seed)
    day, stock = np.nonzero(market.traded & (np.arange(len(market.symbols)) % 12 == 7))
    keys = pd.DataFrame({"ts_code": np.take(market.symbols, stock), "day": np.take(DAYS, day)})
    bars = keys.assign(
        trade_date=keys.day,
        **{name: getattr(market, name)[day, stock] for name in ("open", "high", "low", "close", "pre_close")},
        vol=market.volume[day, stock] / 100,
        amount=market.amount[day, stock] / 1000,
    )
    level = 3000 * np.cumprod(1 + random.normal(0, 0.01, len(DAYS)))
    index = pd.DataFrame({"ts_code": "000300.SH", "day": DAYS, "trade_date": DAYS, "vol": 1e6, "amount": 1e6})
    periods = pd.date_range("2023-12-31", "2025-09-30", freq="QE")
    reports = pd.MultiIndex.from_product([keys.ts_code.unique(), periods], names=["ts_code", "end_date"]).to_frame(
        False
    )
    reports["day"] = (reports.end_date + pd.to_timedelta(random.integers(20, 99, len(reports)), "D")).dt.date
    tables = {
        "daily": bars,
        "index_daily": index.assign(**dict.fromkeys(("open", "high", "low", "close"), level.round(2))),
        "dividend": keys.assign(ex_date=keys.day, cash_div_tax=market.dividend[day, stock], stk_div=0).query(
            "cash_div_tax > 0"
        ),
        "moneyflow": keys.assign(trade_date=keys.day, **{name: random.integers(1, 90, len(keys)) for name in _FLOWS}),
        "income": reports.assign(
            ann_date=reports.day,
            **{name: random.integers(1, 50, len(reports)) * (1 if name == "roe" else 10**7) for name in _FIGURES},
            **{name: random.integers(1, 50, len(reports)) for name in _GROWTH},
        ),
    }
    # A report has the revenue of the year so far.
    tables["income"]["revenue"] = tables["income"].groupby(["ts_code", reports.end_date.dt.year]).revenue.cumsum()
    return tables


def feed(bench, tables, first=date.min, last=date.max):
    parts = {name: table[table.day.between(first, last)].drop(columns="day") for name, table in tables.items()}
    files = [bench.write(f"{name}.csv", part.to_csv(index=False)) for name, part in parts.items() if len(part)]
    outcome = bench.import_(*files)
    assert not outcome.file_report.refused
    assert not outcome.unpublished
    bench.refresh()
