"""Ten synthetic years of an account with 100,000 entries: `import --account`, and then `account`."""

import warnings
from pathlib import Path

import pandas as pd
from harness import floor, product, verdict
from synthetic import DAYS, WORK, ten_synthetic_years

import stock_assets

ENTRIES = 100_000
CASH = 50_000_000
TRADES = f"""
FROM (
    SELECT symbol, trade_date, close, lead(trade_date, 10) OVER later AS sold_on, lead(close, 10) OVER later AS sold_at
    FROM kline WHERE trade_date >= ? WINDOW later AS (PARTITION BY symbol ORDER BY trade_date)
    QUALIFY sold_on IS NOT NULL
) ORDER BY hash(symbol, trade_date) LIMIT {ENTRIES // 2}"""


def statement(home: Path) -> pd.DataFrame:
    """It buys stocks from the whole market, and sells each ten days later. So it holds about 200."""
    trades = stock_assets.connect(home).sql(TRADES, [DAYS[-10 * 242]])
    purchases = trades.assign(word="证券买入", shares=500)
    sales = trades.assign(word="证券卖出", shares=-500, trade_date=trades.sold_on, close=trades.sold_at)
    lines = pd.concat([purchases, sales]).sort_values("trade_date", kind="stable")
    cash = (-lines.shares * lines.close - 5).round(2)
    columns = {
        "成交日期": lines.trade_date.dt.strftime("%Y%m%d"),
        "证券代码": lines.symbol.str[:6],
        "操作": lines.word,
        "成交数量": 500,
        "成交均价": lines.close,
        "发生金额": cash,
        "资金余额": (CASH + cash.cumsum()).round(2),
        "股票余额": lines.groupby("symbol").shares.cumsum(),
    }
    return pd.DataFrame(columns)


warnings.simplefilter("ignore", stock_assets.StockAssetsWarning)
home = ten_synthetic_years()
lines = statement(home)
lines.to_csv(WORK / "statement.csv", index=False, encoding="gbk")
imported = product(home, "import", WORK / "statement.csv", "--account", "main")
first = product(home, "account", "main")
again = product(home, "account", "main")
summary = stock_assets.connect(home).account("main").summary
assert summary["trades"] == ENTRIES
assert summary["cash"] == lines["资金余额"].iloc[-1]
unit = floor()
for name, cost in {"import": imported, "account, the first time": first, "account": again}.items():
    print(f"{name:<26} {cost.cpu / unit:5.1f} floors {cost.peak_mb:6.0f} MB")
verdict("Import and report, floors", (imported.cpu + again.cpu) / unit, 20)
verdict("The same with no cache of the bars, floors", (imported.cpu + first.cpu) / unit, 20)
