from datetime import date

from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, Bench, flat_bar

FRIDAY = date(2026, 7, 3)
MONDAY = date(2026, 7, 6)
LIST = "ts_code,name,list_date"
NAMES = "ts_code,name,start_date,end_date"


def limits(bench, columns="up_limit, status", where="true"):
    bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")
    return bench.sql(f"SELECT {columns} FROM price_limits WHERE {where} ORDER BY symbol, trade_date")


def test_f36_st_limits_go_by_date_and_board(bench):
    bench.import_text("stock_basic.csv", LIST, "000056.SZ,甲,19960708", "300001.SZ,乙,20091030")
    bench.import_text("namechange.csv", NAMES, "000056.SZ,*ST甲,20260430,20260801", "300001.SZ,ST乙,20260430,20260801")
    bench.import_bars(*(flat_bar(s, day, 10, 10) for s in ("000056.SZ", "300001.SZ") for day in (FRIDAY, MONDAY)))
    assert limits(bench, "up_limit") == [(10.5,), (11.0,), (12.0,), (12.0,)]


def test_todays_name_says_nothing_of_an_earlier_day_until_its_history_comes(bench):
    bench.import_text("20260821/stock_basic.csv", LIST, *(f"60000{n}.SH,*ST甲,19990101" for n in range(3)))
    bench.import_bars(*(flat_bar(f"60000{n}.SH", FRIDAY, close, 10) for n, close in enumerate((10.5, 10.2, 11))))
    assert limits(bench, "up_limit, status, closed_at") == [
        (None, "unknown_st", None),
        (None, "unknown_st", "neither"),
        (11.0, "limited", "up"),
    ]
    assert bench.sql("SELECT limit_up, limit_unknown FROM daily_summary") == [(1, 1)]
    bench.import_text("namechange.csv", NAMES, "600000.SH,*ST甲,20260430,")
    assert limits(bench, "up_limit, closed_at")[0] == (10.5, "up")
    assert bench.sql("SELECT limit_up, limit_unknown FROM daily_summary") == [(2, 0)]


def test_f29_a_new_listing_has_no_limit_and_no_streak(bench):
    days = [*WEEK, date(2026, 8, 24)]
    bench.now = bench.now.replace(day=24)
    bench.import_bars(*(flat_bar("688001.SH", day, 24, 20) for day in days))
    assert limits(bench) == [(None, "unknown_listing")] * 5 + [(24.0, "limited")]
    bench.import_text("stock_basic.csv", LIST, "688001.SH,N甲,20260817")
    bench.import_text("stk_limit.csv", "ts_code,trade_date,up_limit,down_limit", "688001.SH,20260817,100000,0.01")
    assert limits(bench, "up_limit, status, basis") == [
        (None, "no_limit", "published"),
        *[(None, "no_limit", "computed")] * 4,
        (24.0, "limited", "computed"),
    ]
    assert bench.sql("SELECT limit_up, longest_up_streak FROM daily_summary ORDER BY trade_date") == [(0, 0)] * 5 + [
        (1, 1)
    ]


def test_a_listing_day_of_2017_is_held_to_44_and_36_percent(bench):
    bench.import_text("stock_basic.csv", LIST, "603999.SH,甲,20170103")
    bench.import_bars(flat_bar("603999.SH", date(2017, 1, 3), 14.07, 9.77))
    assert limits(bench, "up_limit, down_limit, closed_at") == [(14.07, 6.25, "up")]


def test_a_streak_is_unknown_rather_than_short_after_a_missing_day(bench):
    bench.import_text("stock_basic.csv", LIST, "600000.SH,甲,19990101")
    bars = [
        flat_bar("600000.SH", *each)
        for each in zip(WEEK, (10, 11, 12.1, 13.31, 11.98), (10, 10, 11, 12.1, 13.31), strict=True)
    ]
    streaks = "SELECT limit_streak FROM basic_stats ORDER BY trade_date"
    bench.import_bars(*bars[:2], *bars[3:])
    bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")
    assert bench.sql(streaks) == [(0,), (1,), (None,), (-1,)]
    bench.import_bars(bars[2])
    bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")
    assert bench.sql(streaks) == [(0,), (1,), (2,), (3,), (-1,)]


def test_a_change_to_the_rulebook_or_a_name_makes_only_its_days_stale(bench):
    bench.import_text("stock_basic.csv", LIST, "600000.SH,甲,19990101")
    bench.import_bars(*(flat_bar("600000.SH", day, 10, 10) for day in WEEK))
    bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")
    bench.configure(rulebook=[{"from": "2026-08-20", "boards": ["sh_main"], "limit_pct": 15, "st_limit_pct": 15}])
    assert bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")["price_limits"] == 2
    bench.import_text("namechange.csv", NAMES, "600000.SH,S甲,20260821,")
    assert bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")["price_limits"] == 1
    assert limits(bench, "up_limit") == [(11.0,)] * 3 + [(11.5,), (10.5,)]


def test_a_status_is_carried_past_its_list_only_until_a_halt(tmp_path):
    bench = Bench(tmp_path)
    days = [date(2026, 6, day) for day in (1, 2, 3, 4)]
    bench.import_text("20260601/stock_basic.csv", LIST, "600000.SH,ST甲,19990101", "600001.SH,乙,19990101")
    bench.import_bars(
        *(
            flat_bar(s, day, 10, 10)
            for s in ("600000.SH", "600001.SH")
            for day in days
            if (s, day.day) != ("600000.SH", 3)
        )
    )
    assert limits(bench, "up_limit") == [(10.5,), (10.5,), (None,), *[(11.0,)] * 4]


def test_bars_before_a_listing_date_that_comes_later_lose_their_limits(bench):
    bench.import_bars(*(flat_bar("920001.BJ", day, 10, 10) for day in WEEK))
    bench.refresh(*FOR_STUDIES, "basic_stats", "daily_summary")
    bench.import_text("stock_basic.csv", LIST, "920001.BJ,甲,20260820")
    assert limits(bench, "status") == [("unknown_listing",)] * 3 + [("no_limit",), ("limited",)]
