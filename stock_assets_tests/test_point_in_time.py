"""Reports, names and membership as they were known on a past day."""

from datetime import date, time

import pandas as pd
import pytest

from stock_assets import StockAssetsError, StockAssetsWarning
from stock_assets.market.clock import at
from stock_assets_tests.support.bench import WEEK, flat_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import message_with

INCOME = "ts_code,ann_date,end_date,n_income_attr_p"


def profit(bench, day, *columns):
    frame = bench.connect().financials(day)
    return [None if pd.isna(value) else value for value in frame[list(columns or ["net_profit"])].to_numpy().flat]


def test_f25_a_report_is_visible_from_the_trading_day_after_a_possible_announcement(bench):
    bench.import_text(
        "income.csv",
        INCOME,
        "603400.SH,20260422,20260630,5",
        "603400.SH,20260803,20260630,5",
        "603400.SH,20260430,20260331,2",
    )
    assert bench.sql("SELECT reasons FROM quarantine") == [("announced_after_period",)]
    days = ("2026-05-05", "2026-05-06", "2026-08-03", "2026-08-04")
    assert [profit(bench, day) for day in days] == [[], [2], [2], [5]]


def test_f26_a_restatement_never_replaces_the_first_figure(bench):
    bench.import_text("first.csv", INCOME, "600000.SH,20220428,20220331,100")
    bench.import_text("later.csv", INCOME, "600000.SH,20230825,20220331,80")
    bench.import_text("overwritten.csv", INCOME, "600000.SH,20220428,20220331,70")
    assert [profit(bench, day, "net_profit", "date_basis") for day in ("2022-06-01", "2023-08-28", "2026-08-24")] == [
        [100, "announced"],
        [80, "announced"],
        [70, "restated"],
    ]
    version = bench.version
    bench.import_(bench.folder / "first.csv")
    assert bench.version == version


@pytest.mark.parametrize("days_apart", [0, 1])
@pytest.mark.parametrize("order", [("tushare", "other"), ("other", "tushare")])
def test_a_source_that_keeps_versions_gives_the_original_figures_in_any_order(bench, order, days_apart):
    files = {
        "tushare": (INCOME, "600000.SH,20220426,20220331,100", "600000.SH,20230825,20220331,80"),
        "other": ("股票代码,公告日期,报告期,归母净利润", f"600000,2022-04-2{6 + days_apart},2022-03-31,80"),
    }
    for name in order:
        assert not bench.import_text(f"{name}.csv", *files[name]).file_report.refused
    days = ("2022-04-27", "2022-06-01", "2023-08-28", "2026-08-24")
    assert [profit(bench, day) for day in days] == [[100], [100], [80], [80]]
    version = bench.version
    bench.import_(*(bench.folder / f"{name}.csv" for name in order[:1]))
    assert bench.version == version


def test_quarters_and_trailing_years_use_what_was_known_that_day(bench):
    reports = [
        ("20250425", "20250331", 10),
        ("20250820", "20250630", 25),
        ("20260320", "20251231", 60),
        ("20260424", "20260331", 14),
        ("20260810", "20260630", 33),
        ("20260818", "20251231", 50),
    ]
    bench.import_text(
        "income.csv", INCOME, *(f"600000.SH,{announced},{period},{value}" for announced, period, value in reports)
    )
    days = ("2025-08-21", "2026-03-23", "2026-04-27", "2026-08-11", "2026-08-19")
    assert [profit(bench, day, "net_profit_q", "net_profit_ttm") for day in days] == [
        [15, None],
        [None, 60],
        [14, 64],
        [19, 68],
        [19, 58],
    ]


def test_a_report_with_no_date_takes_its_deadline_or_the_day_first_seen(bench):
    def collect(day, *periods):
        bench.now = at(day, time(23))
        bench.write_market(stocks=["600000.SH"])
        bench.write_ig50("time/f10/fi/600000", [{"date": period, "jqmg": "1"} for period in periods])
        bench.collect([day], ["finance"])

    collect(date(2026, 8, 20), "2026-03-31")
    collect(date(2026, 8, 21), "2026-03-31", "2026-06-30", "2025-12-31")
    collect(date(2026, 8, 24), "2026-03-31", "2026-06-30", "2025-12-31")
    assert bench.sql("SELECT visible_date, date_basis FROM finance ORDER BY report_date") == [
        (date(2026, 8, 24), "first_seen"),
        (date(2026, 5, 6), "deadline"),
        (date(2026, 8, 24), "first_seen"),
    ]


def test_f15_f16_f17_a_renumbered_stock_is_one_security(bench):
    days = date(2025, 9, 30), date(2025, 10, 9)
    bench.import_bars(
        flat_bar("831167.BJ", days[0], 10),
        flat_bar("920267", days[1], 11),
        flat_bar("300114.SZ", days[0], 10, 10),
        flat_bar("920748", days[0], 10),
    )
    bench.import_text(
        "list.csv", "code,code_name,ipoDate,outDate", "sz.300114,旧,2010-08-27,2025-02-17", "sz.302132,新,2010-08-27,"
    )
    bench.refresh()
    assert bench.sql("SELECT symbol, return_pct FROM basic_stats WHERE trade_date = '2025-10-09'") == [
        ("920267.BJ", 10)
    ]
    assert bench.sql("SELECT up_limit FROM price_limits WHERE symbol = '302132.SZ'") == [(12,)]
    assert bench.connect().universe(days[1]).symbol.tolist() == ["302132.SZ", "920267.BJ", "920748.BJ"]


def test_the_universe_has_the_delisted_and_no_later_name(bench):
    bench.import_text(
        "20260821/list.csv",
        "ts_code,name,industry,list_date,delist_date",
        "600000.SH,新名,银行,19991110,",
        "600005.SH,退,钢铁,19990803,20170214",
        "688001.SH,丙,设备,20190722,",
    )
    bench.import_text("names.csv", "ts_code,name,start_date,end_date", "600000.SH,ST旧名,20160101,20171231")
    query = "SELECT symbol, name, is_st, industry FROM universe WHERE day = '{}' ORDER BY 1"
    assert bench.sql(query.format("2017-02-13")) == [
        ("600000.SH", "ST旧名", True, None),
        ("600005.SH", None, None, None),
    ]
    assert bench.sql(query.format("2026-08-21")) == [
        ("600000.SH", "新名", False, "银行"),
        ("688001.SH", "丙", False, "设备"),
    ]


def test_collected_lists_build_a_history_with_a_row_for_each_change(bench, serve):
    market = synthetic_market(5)
    serve(market, "sina")
    for day in WEEK:
        market.listed["600000.SH"] = "ST甲" if day > WEEK[2] else "甲"
        bench.now = at(day, time(16))
        bench.collect([day], ["stock_list"])
    assert bench.sql("SELECT count(*) FROM stock_history") == [(6,)]
    assert bench.sql("SELECT first_day, last_day, is_st FROM st_periods WHERE symbol = '600000.SH' ORDER BY 1") == [
        (WEEK[0], WEEK[2], False),
        (WEEK[3], WEEK[4], True),
    ]


def test_index_members_are_known_only_over_their_changes(bench):
    bench.import_text(
        "沪深300.csv",
        "变更日期,成份证券代码,变动方式",
        "2020-06-15,600000,调入",
        "2020-12-14,600000,调出",
        "2020-12-14,1,调入",
    )
    members = [bench.connect().universe(day, "000300").symbol.tolist() for day in ("2020-12-11", "2020-12-14")]
    assert members == [["600000.SH"], ["000001.SZ"]]
    with pytest.raises(StockAssetsError, match="known only from 2020-06-15"):
        bench.connect().universe("2026-08-21", "000300.SH")


def test_tushares_other_rows_and_tables_never_pass_for_the_report(bench):
    header = "ts_code,ann_date,f_ann_date,end_date,n_income_attr_p,report_type,update_flag"
    rows = ("20220428,,20220331,80,1,1", "20220428,,20220331,100,1,0", "20220428,,20220331,7,2,0")
    bench.import_text("income.csv", header, *(f"600000.SH,{row}" for row in rows))
    outcome = bench.import_text(
        "forecast.csv", "ts_code,ann_date,end_date,net_profit_min", "600000.SH,20220405,20220331,1"
    )
    assert outcome.file_report.refused
    assert [profit(bench, day) for day in ("2022-04-28", "2022-04-29", "2026-08-24")] == [[], [100], [80]]


def test_reads_that_would_mislead_say_so(bench):
    bench.import_text("list.csv", "ts_code,name,list_date", "600000.SH,浦发银行,19991110", day=bench.now.date())
    store = bench.connect()
    with pytest.warns(StockAssetsWarning, match=message_with("no delisted stock")):
        assert len(store.universe("2020-06-30")) == 1
    with pytest.warns(StockAssetsWarning, match=message_with("no financial reports")):
        store.financials("2026-06-30")
    with pytest.raises(StockAssetsError, match=message_with("is after `end`")):
        store.bars(start="2026-08-21", end="2026-01-01")
