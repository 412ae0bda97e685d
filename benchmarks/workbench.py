"""The workbench's pages on the real TDX bars, with the server warm. The time is that of the server and its workers."""

from functools import partial
from statistics import median

from arena import home
from harness import floor, verdict
from pages import workbench

import stock_assets

store = stock_assets.connect(home())
# Each request is for something new, so that no answer is only remembered.
days = store.sql("SELECT trade_date::VARCHAR AS day FROM daily_summary ORDER BY 1 DESC LIMIT 8").day
symbols = store.sql(f"SELECT symbol FROM kline WHERE trade_date = '{days[0]}' ORDER BY symbol LIMIT 8").symbol
CASES = {
    "the review": lambda web, n: web.get("/", params={"date": days[n]}),
    "a chart": lambda web, n: web.get(f"/security/{symbols[n]}"),
    "a screen": lambda web, n: web.post("/research/screen", data={"formula": f"CROSS(MA(C, {2 + n}), MA(C, 20))"}),
}
FLOOR = floor()
with workbench(home()) as seconds:
    for name, case in CASES.items():
        times = [seconds(partial(case, n=number)) for number in range(8)]
        verdict(f"{name}, in floors of {FLOOR:.2f} CPU s", median(times[1:]) / FLOOR, 0.5)
