"""Statements, dividends and other records in users' files. Every row is made up."""

from datetime import date

import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, flat_bar
from stock_assets_tests.support.downloads import gbbq
from stock_assets_tests.support.messages import has_message

A = "600901.SH"
B = "600902.SH"
PERIODS = ("0331", "0630", "0930", "1231")


def statements(bench, labels):
    rows = (f"{A},2023{period},{label},1000" for period, label in zip(PERIODS, labels.split(), strict=True))
    return bench.import_text("income.csv", "SECURITY_CODE,REPORT_DATE,REPORT_TYPE,TOTAL_OPERATE_INCOME", *rows)


def test_statements_that_are_labelled_as_single_quarters_are_refused(bench):
    assert "single quarters" in str(statements(bench, "一季度 二季度 三季度 四季度").file_report.refused)
    assert not statements(bench, "一季度 半年度 三季度 年度").file_report.refused


def test_revenue_that_never_adds_up_shows_single_quarters_too(bench):
    rows = (f"{A},{year}{period},1000" for year in (2021, 2022, 2023) for period in PERIODS)
    outcome = bench.import_text("income.csv", "ts_code,end_date,revenue", *rows)
    assert "single quarters" in str(outcome.file_report.refused)


def test_revenue_that_falls_within_a_year_leaves_its_quarter_null_with_a_notice(bench):
    header = "ts_code,ann_date,end_date,total_revenue"
    bench.import_text("earlier.csv", header, f"{A},20230821,20230630,2000", f"{A},20231025,20230930,6400")
    later = bench.write("later.csv", f"{header}\n{A},20240425,20231231,4400\n{A},20241025,20240930,5000")
    assert "`revenue_accumulates`" in bench.cli("import", later).stderr
    assert bench.sql("SELECT revenue, revenue_q, revenue_ttm FROM finance_pit ORDER BY report_date") == [
        (2000, None, None),
        (6400, 4400, None),
        (4400, None, 4400),
        (5000, None, None),
    ]


def test_a_bonds_first_conversion_price_is_in_another_column(bench):
    header = "ts_code,change_date,convert_price_initial,convertprice_bef,convertprice_aft"
    bench.import_text("changes.csv", header, "113901.SH,20230203,10,,", "113901.SH,20240307,10,10,8")
    assert bench.sql("SELECT conversion_price FROM conversion_prices ORDER BY start_date") == [(10,), (8,)]


def test_one_dividend_counts_once_whoever_tells_of_it_and_however_often(bench):
    bench.write("in/gbbq", gbbq([(A, WEEK[1], 1, 3, 0, 0, 0), (B, WEEK[1], 1, 12, 0, 0, 0)]))
    rows = f"{A},20251231,0.3", f"{A},20260430,0.3", f"{B},20251231,1", f"{B},20260430,0.2"
    lines = "ts_code,end_date,cash_div_tax,ex_date", *(f"{row},{WEEK[1]}" for row in rows)
    bench.write("in/dividends.csv", "\n".join(lines))
    bench.import_(bench.folder / "in")
    assert bench.sql("SELECT sum(cash) FROM corporate_actions GROUP BY symbol ORDER BY symbol") == [(0.3,), (1.2,)]


@pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
def test_a_stocks_consolidation_changes_its_price_and_its_holding(bench):
    bench.import_(bench.write("gbbq", gbbq([(A, WEEK[2], 11, 0, 0, 0.125, 0)])))
    bench.import_bars(*(flat_bar(A, day, close) for day, close in zip(WEEK, (2, 2, 16, 16), strict=False)))
    bench.refresh(*FOR_STUDIES)
    free = {"commission_pct": 0, "min_commission": 0, "slippage_pct": 0}
    result = bench.connect().backtest("C", top=1, every=100, cash=1601, **free)
    assert bench.sql("SELECT close FROM kline_hfq ORDER BY trade_date") == [(2,)] * 4
    assert result["holdings"].shares.tolist() == [100]
    assert result["equity"].holdings.tolist() == [0, 1600, 1600, 1600]


def test_gbbq_names_the_securities_of_what_it_leaves_out(bench):
    records = [
        (A, WEEK[0], 14, 30, 0, 16, 0),
        (B, WEEK[0], 15, 0, 0, 5, 0),
        ("510300.SH", WEEK[0], 1, 0, 1, 0, 2),
        ("600903.SH", WEEK[0], 12, 0, 0, 0.6, 0),
    ]
    cautions = list(bench.import_(bench.write("gbbq", gbbq(records))).file_report.cautions)
    assert [caution.split()[-1] for caution in cautions] == [A, "510300.SH", B]


def test_the_dividend_yield_follows_from_the_corporate_actions_where_no_vendor_gives_it(bench):
    header = "ts_code,ex_date,cash_div_tax,stk_div"
    bench.import_text("dividends.csv", header, f"{A},20250819,0.6,0", f"{A},20260105,0.4,0", f"{A},20260820,0,1")
    bench.import_bars(*(flat_bar(A, day, 10 if day < WEEK[3] else 5) for day in WEEK), flat_bar(B, WEEK[0], 10))
    bench.import_text("basic.csv", "ts_code,trade_date,pe_ttm,dv_ttm", f"{A},20260821,9,7.5")
    bench.refresh(*FOR_STUDIES)
    yields = bench.connect().compute("DIVIDEND_YIELD_PCT").iloc[:, -1]
    # The first dividend is a year old on the 19th. The bonus issue halves both the second and the price.
    assert yields[:5].tolist() == pytest.approx([10, 10, 4, 4, 7.5])
    assert yields[5:].isna().all()


def test_a_list_of_indices_is_no_stock_list_and_foreign_members_hold_back_no_weights(bench):
    listed = bench.import_text("basic.csv", "code,name,base_point,list_date", "000001.CJ,能源,1000,20200910")
    assert has_message(str(listed.file_report.refused), "list of indices")

    abroad = [f"931001.CSI,{number:04}.HK,20260817,5" for number in range(20)]
    members = f"000905.XSHG,{A},20260817,99", "000905.XSHG,0700.HK,20260817,1"
    outcome = bench.import_text("weights.csv", "index_code,con_code,trade_date,weight", *members, *abroad)
    assert bench.sql("SELECT symbol, weight_date, weight_pct FROM index_weights") == [(A, date(2026, 8, 17), 99)]
    assert "931001.CSI" in str(outcome.file_report.cautions)
