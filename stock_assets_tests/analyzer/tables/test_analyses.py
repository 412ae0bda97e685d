import random
from datetime import date

import pytest

from stock_assets.reports.overview import market_overviews
from stock_assets_tests.support.bench import STOCKS, WEEK, Bench, csv_bar

STATS = "SELECT return_pct, volume_change_pct, amplitude_pct, return_basis FROM basic_stats"


def test_basic_stats_by_hand(bench):
    bench.import_bars(
        csv_bar(day=WEEK[0], close=20, pre_close=""),
        csv_bar(day=WEEK[1], close=25, pre_close="", vol=1500, amount=3750),
        csv_bar(day=WEEK[2], close=12, pre_close=12.5),
    )
    bench.refresh()
    assert bench.sql(f"{STATS} ORDER BY trade_date") == [
        (None, None, None, None),
        (25.0, 50.0, 5.0, "previous_close"),
        (-4.0, -33.333, 8.0, "pre_close"),
    ]


def test_a_suspension_is_bridged_but_a_day_missing_from_the_store_is_not(bench):
    others = [csv_bar(STOCKS[1], day) for day in WEEK if day != WEEK[3]]
    bench.import_bars(*others, *(csv_bar(day=day, close=10 + n, pre_close="") for n, day in enumerate(WEEK[::2])))
    bench.refresh()
    query = "SELECT return_pct FROM basic_stats WHERE symbol = '600000.SH' ORDER BY trade_date"
    assert bench.sql(query) == [(None,), (10.0,), (None,)]
    bench.import_bars(csv_bar(day=WEEK[3], close=8))
    assert set(bench.refresh().values()) == {2}
    assert bench.sql(query)[-1] == (50.0,)


def test_summary_by_hand(bench):
    closes = [11, 12, 12, 10, 9]
    bench.import_bars(
        *(csv_bar(s, close=c) for s, c in zip(STOCKS, closes, strict=False)), csv_bar(STOCKS[5], pre_close="")
    )
    bench.import_(bench.write("stock_basic.csv", "ts_code,name,list_date\n600001.SH,*ST|[甲](x),\n"))
    bench.refresh()
    ((*counts, gainers, losers, traded),) = bench.sql("SELECT * EXCLUDE (trade_date) FROM daily_summary")
    assert counts == [6, 3, 1, 1, 1, 0, None, None, 5, None, None, 10.0, 600_000, 6_400_000.0]
    assert (gainers, losers, traded[:9]) == ("600001.SH 600002.SH 600000.SH", "600004.SH", "600001.SH")
    with bench.writing() as opened:
        overview = market_overviews(opened.reader.over(), WEEK)[WEEK[4]]
    assert r"| 600001.SH | \*ST\|\[甲\](x) | 12.00 | +20.00% | CNY 1.2 m |" in overview


@pytest.mark.slow
def test_piecemeal_refreshes_equal_a_rebuild_and_later_days_change_nothing_earlier(bench):
    draw = random.Random(3)
    days = bench.calendar.days(date(2025, 12, 1), date(2026, 4, 30))
    halted = {(STOCKS[0], day) for day in days[5:80]} | {(STOCKS[1], day) for day in days[10:50]}
    rows = {
        day: [
            csv_bar(symbol, day, round(draw.uniform(9, 11), 2), pre_close="", vol=draw.randint(900, 1100))
            for symbol in STOCKS[:6]
            if (symbol, day) not in halted and draw.random() > 0.05
        ]
        for day in days
    }

    tables = ("reference_prices", "price_limits", "basic_stats", "daily_summary")

    def results(of, last=date.max):
        return [of.sql(f"FROM {t} WHERE trade_date <= '{last}' ORDER BY ALL") for t in tables]

    for part in (days[:30:2], days[1:30:2], days[60:], days[30:60]):
        bench.import_bars(*(row for day in part for row in rows[day]))
        bench.refresh()
        if part[-1] == days[29]:
            early = results(bench)
    rebuilt = Bench(bench.folder / "rebuilt")
    rebuilt.import_bars(*(row for day in days for row in rows[day]))
    rebuilt.refresh()
    assert results(bench) == results(rebuilt)
    assert results(bench, days[29]) == early
    assert not any(bench.refresh().values())
