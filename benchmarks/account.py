"""Ten years of a synthetic account with 100,000 entries, on the real TDX bars: `import --account`, then `account`."""

import shutil

import numpy as np
import pandas as pd
from arena import FOLDER, home
from harness import floor, product, verdict

import stock_assets

ENTRIES = 100_000
DAYS = 2430
DEPOSIT = 50_000_000
BARS = """
SELECT symbol, trade_date, close, lead(trade_date, 10) OVER later AS sold_on, lead(close, 10) OVER later AS sold_at
FROM kline WINDOW later AS (PARTITION BY symbol ORDER BY trade_date)
QUALIFY sold_on IS NOT NULL ORDER BY symbol, trade_date"""


def statement() -> pd.DataFrame:
    """Each purchase is sold on the stock's tenth bar after it."""
    bars = stock_assets.connect(home()).sql(BARS)
    bars = bars[bars.trade_date.isin(np.sort(bars.trade_date.unique())[-DAYS:])]
    # The first years have few stocks, and are as busy as the others.
    trades = bars.groupby("trade_date").sample(ENTRIES // 2 // DAYS + 1, replace=True, random_state=0)[-ENTRIES // 2 :]
    purchases = trades.assign(业务名称="证券买入", shares=500)
    sales = trades.assign(业务名称="证券卖出", shares=-500, trade_date=trades.sold_on, close=trades.sold_at)
    lines = pd.concat([purchases, sales]).sort_values("trade_date", kind="stable")
    cash = (-lines.shares * lines.close - 5).round(2)
    columns = {
        "成交日期": lines.trade_date.dt.strftime("%Y%m%d"),
        "证券代码": lines.symbol.str[:6],
        "操作": lines.业务名称,
        "成交数量": 500,
        "成交均价": lines.close,
        "发生金额": cash,
        "资金余额": (DEPOSIT + cash.cumsum()).round(2),
        "股票余额": lines.groupby("symbol").shares.cumsum(),
    }
    return pd.DataFrame(columns)


lines = statement()
lines.to_csv(FOLDER / "statement.csv", index=False, encoding="gbk")
print(
    f"{len(lines):,} entries in {lines.证券代码.nunique():,} stocks, {lines.成交日期.min()} to {lines.成交日期.max()}"
)
copy = FOLDER / "home.account"
shutil.rmtree(copy, ignore_errors=True)
shutil.copytree(home(), copy)
imported = product(copy, "import", FOLDER / "statement.csv", "--account", "main")
first = product(copy, "account", "main")
again = product(copy, "account", "main")
summary = stock_assets.connect(copy).account("main").summary
assert summary["cash"] == lines.资金余额.iloc[-1]
unit = floor()
for name, cost in {"import": imported, "account, the first time": first, "account": again}.items():
    print(f"{name:<26} {cost.cpu / unit:5.1f} floors {cost.peak_mb:6.0f} MB")
verdict("Import and report, floors", (imported.cpu + again.cpu) / unit, 20)
verdict("The same with no cache of the bars, floors", (imported.cpu + first.cpu) / unit, 20)
