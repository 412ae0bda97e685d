"""How far a fill that is moved to the open or the close is from the true price, on real 15-minute bars."""

import shutil

from harness import FOLDER, product, real_data

import stock_assets

# Only the days on which the minute bars have the daily bar's open and close count.
DISTANCES = """
WITH agreed AS (
    SELECT symbol, trade_date, kline.open AS day_open, kline.close AS day_close
    FROM minute_kline JOIN kline USING (symbol, trade_date)
    GROUP BY ALL
    HAVING arg_min(minute_kline.open, bar_time) = day_open AND arg_max(minute_kline.close, bar_time) = day_close
),
fills AS (
    SELECT strftime(bar_time, '%H:%M') AS time, 100 * (if(hour(bar_time) < 12, day_open, day_close) / close - 1) AS pct
    FROM minute_kline JOIN agreed USING (symbol, trade_date)
)
SELECT time, count(*) AS fills, avg(pct) AS mean_pct, median(abs(pct)) AS median_distance_pct,
    quantile_cont(abs(pct), 0.95) AS one_in_twenty_pct
FROM fills GROUP BY time ORDER BY time
"""

home = FOLDER / "moved-fills"
shutil.rmtree(home, ignore_errors=True)
days_of_2026 = sorted(real_data().glob("tushare_by_day_2026/20260[1-4]*/daily.csv"))
product(home, "import", real_data() / "baostock_csi300_2020_2025", *days_of_2026)
product(home, "import", real_data() / "minute_15")
print(stock_assets.connect(home).sql(DISTANCES).round(2).to_string(index=False))
