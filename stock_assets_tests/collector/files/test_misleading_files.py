"""Files that look like something else, and rows that disagree. Every row is made up."""

from datetime import date, time

import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, HEADER, STOCKS, WEEK, csv_bar, flat_bar

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]


def test_a_forecast_dates_no_report(bench):
    bench.import_text("600000/income.csv", "ts_code,end_date,revenue", f"{A},20241231,500")
    forecast = "timestamp,reportPeriod,securityId,type,preEPS", "2025-01-17,2024-12-31,stock_sh_600000,预减,0.2"
    assert "forecasts" in str(bench.import_text("forecast.csv", *forecast).file_report.refused)
    outcome = bench.import_text(
        "filings.csv",
        "timestamp,reportPeriod,securityId,title",
        "2025-02-20,2024-12-31,stock_sh_600000,2024年度业绩快报",
        "2025-03-20,2024-12-31,stock_sh_600000,2024年年度报告",
    )
    assert "1 forecasts and preliminary results are left out" in str(outcome.file_report.cautions)
    assert bench.sql("SELECT visible_date, revenue FROM finance_pit") == [(date(2025, 3, 21), 500)]


def minutes(bench, *times):
    rows = (f"{A},{WEEK[0]} {moment},20,20.2,19.8,20,500,10000" for moment in times)
    bench.import_text("60min.csv", "code,datetime,open,high,low,close,volume,amount", *rows)


def test_a_bar_stamped_at_one_is_the_mornings_last_and_one_at_no_bars_end_is_rejected(bench):
    minutes(bench, "10:30:00", "13:00:00", "14:00:00", "15:00:00")
    minutes(bench, "10:30:00", "11:30:00", "13:00:00", "14:00:00", "14:10:00", "15:00:00")
    ends = [moment.time() for (moment,) in bench.sql("SELECT bar_time FROM minute_kline ORDER BY 1")]
    assert ends == [time(10, 30), time(11, 30), time(14), time(15)]
    assert bench.sql("SELECT reasons FROM quarantine") == [("in_session",)] * 2


def test_tabs_that_pad_columns_shift_nothing_and_tabs_around_an_empty_cell_stay(bench):
    padded = "代码\t\t名称\t\t现价\t\t涨幅\t\t总手\t\t总金额\t\t开盘\t\t最高\t\t最低\t\t"
    row = "SH600000\t模拟股份\t20.40\t\t+2.00%\t\t30000000\t609000000\t20.10\t\t20.50\t\t19.90\t\t"
    bench.import_text("Table.txt", padded, row, day=WEEK[0])
    bench.import_text("daily.tsv", HEADER.replace(",", "\t"), flat_bar(B, WEEK[0], 10).replace(",", "\t"))
    assert bench.sql("SELECT open, high, low, close, pre_close, volume, amount FROM kline ORDER BY symbol") == [
        (20.1, 20.5, 19.9, 20.4, 20, 30_000_000, 609_000_000),
        (10, 10, 10, 10, None, 100_000, 1_000_000),
    ]


def test_an_unnamed_index_and_an_empty_column_are_no_padding(bench):
    bench.import_text(
        "list.tsv", "\tts_code\tname\tindustry\tlist_date", f"1\t{A}\t模拟\t\t19991110", f"2\t{B}\t别的\t\t20200102"
    )
    assert bench.sql("SELECT symbol, name FROM stock_list ORDER BY 1") == [(A, "模拟"), (B, "别的")]


@pytest.mark.parametrize(("turnover", "stored"), [(4_040_000, (200_000, 4_040_000)), (1.7, (None, None))])
def test_turnover_is_the_amount_only_where_the_numbers_show_it(bench, turnover, stored):
    header = "date,code,open,high,low,close,preClose,volume,turnover"
    outcome = bench.import_text("bars.csv", header, f"{WEEK[0]},600000,20,20.4,20,20.2,20,200000,{turnover}")
    assert bench.sql("SELECT volume, amount, source FROM kline") == [(*stored, "file")]
    assert list(outcome.file_report.unread) == ([] if stored[1] else [("turnover",)])


@pytest.mark.parametrize(
    ("header", "row", "tables"),
    [
        (f"{HEADER},limit_type", f"{csv_bar()},U", ["kline"]),
        (f"{HEADER},name,start_date", f"{csv_bar()},模拟,20200102", ["kline"]),
        ("ts_code,name,imp_date,ex_date,cash_div_tax", f"{A},模拟,20260810,20260817,0.1", ["corporate_actions"]),
        ("ts_code,name,start_date,end_date,revenue", f"{A},模拟,20250101,20251231,9", ["finance"]),
        ("ts_code,name,list_date,close,eps", f"{A},模拟,20200102,10,0.5", ["stock_list"]),
        ("trade_date,ts_code,name,list_date,eps", f"20260817,{A},模拟,20200102,0.5", ["stock_history", "stock_list"]),
        ("ts_code,name,trade_date,type_name,close", f"{A},ST模拟,20260817,风险警示板,3", ["st_list"]),
    ],
)
def test_a_table_is_known_by_what_it_has_whatever_comes_with_it(bench, header, row, tables):
    outcome = bench.import_text("table.csv", header, row)
    assert sorted(batch.dataset.name for batch in outcome.cleaned if batch.versions) == tables


def test_the_import_names_unread_columns_counts_repeats_and_knows_which_rows_it_stored(bench):
    rows = [f"{csv_bar(symbol)},11,9,1.5,x" for symbol in (A, A, A, "510300.SH", "019547.SH")]
    path = bench.write("daily.csv", "\n".join([f"{HEADER},up_limit,down_limit,pe,note", *rows]))
    said = bench.cli("import", path).stderr
    assert "these columns go into no table: pe, note." in said
    assert "(bond): 019547.SH." in said
    assert "without trades, are left out: kline 2" in said
    assert bench.sql("FROM quarantine") == []
    assert bench.sql("SELECT count(*) FROM fund_kline") == [(1,)]
    assert bench.cli("check", "kline", "not_repeated", "--date", WEEK[-1], "--format", "csv").stdout.count(A) >= 2


def test_names_that_disagree_end_the_older_status_and_count_where_they_agree(bench):
    older = [f"{symbol},模拟,20200102," for symbol in (A, B, C)]
    bench.import_text("old.csv", "ts_code,name,start_date,end_date", *older, f"{STOCKS[9]},别的,{WEEK[4]},")
    bench.import_text(
        "new.csv",
        "ts_code,name,start_date,end_date",
        *(f"{A},{name},{WEEK[2]}," for name in ("ST模拟", "*ST模拟")),
        *(f"{B},{name},{WEEK[2]}," for name in ("ST模拟", "模拟二")),
        *(f"{C},ST模拟,{WEEK[2]},{end}" for end in ("20261010", "20261111")),
    )
    bench.import_bars(*(flat_bar(symbol, day, 10, 10) for symbol in (A, B, C) for day in WEEK[1:4]))
    bench.refresh(*FOR_STUDIES)
    assert bench.sql("SELECT list(is_st ORDER BY trade_date) FROM price_limits GROUP BY symbol ORDER BY symbol") == [
        ([False, True, True],),
        ([False, None, None],),
        ([False, True, True],),
    ]
    assert len(bench.sql("FROM quarantine")) == 6
    assert f"name_changes got rows that disagree for {A}, {B}, {C}." in bench.cli("status").stdout
    assert "name_changes got rows that disagree" in " ".join(bench.connect().screen("IS_ST").cautions)
    bench.import_text("sure.csv", "ts_code,name,start_date", f"{B},模拟二,{WEEK[2]}", f"{C},ST模拟,{WEEK[2]}")
    assert f"name_changes got rows that disagree for {A}." in bench.cli("status").stdout


def test_reports_that_disagree_in_one_figure_still_replace_the_older_report(bench):
    header = "ts_code,end_date,ann_date,revenue,basic_eps"
    rows = f"{A},20260331,20260420,100,0.1", f"{A},20260630,20260810,250,0.2", f"{A},20260630,20260810,250,0.3"
    bench.import_text("income.csv", header, *rows)
    newest = bench.connect().financials(WEEK[0], A).iloc[0]
    assert (newest.report_date.month, newest.revenue) == (6, 250)
    assert newest.isna().eps


@pytest.mark.parametrize("announced", [20260420, 20260520])
def test_an_older_figure_does_not_settle_a_disputed_one(bench, announced):
    bench.import_text("old.csv", "ts_code,end_date,ann_date,revenue,total_assets", f"{A},20260331,20260420,100,900")
    rows = (f"{A},20260331,{announced},{revenue},0.5" for revenue in (200, 300))
    bench.import_text("new.csv", "ts_code,end_date,ann_date,revenue,basic_eps", *rows)
    newest = bench.connect().financials(WEEK[0], A).iloc[0]
    assert newest.isna().revenue
    assert newest.eps == 0.5
    assert bench.sql("SELECT count(total_assets) FROM finance") == [(1,)]


def test_an_older_listing_date_does_not_settle_a_disputed_one(bench):
    bench.import_text("old.csv", "ts_code,name,list_date,industry", f"{A},模拟,20100104,银行", day=WEEK[0])
    bench.import_text("new.csv", "ts_code,name,list_date", f"{A},模拟,20200102", f"{A},模拟,20210104", day=WEEK[1])
    assert bench.sql("SELECT name, list_date, industry FROM stock_list") == [("模拟", None, "银行")]


def test_dividends_that_disagree_apply_their_agreed_terms_and_are_flagged(bench):
    header = "ts_code,ex_date,cash_div_tax,stk_div"
    bench.import_text("old.csv", header, f"{A},{WEEK[1]},3,0")
    bench.import_text("new.csv", header, f"{A},{WEEK[1]},0.1,1", f"{A},{WEEK[1]},0.2,1")
    bench.import_bars(flat_bar(A, WEEK[0], 10), flat_bar(A, WEEK[1], 4.95))
    bench.refresh(*FOR_STUDIES)
    assert bench.sql("SELECT cash, bonus_shares, source FROM corporate_actions") == [(None, 1, "disputed")]
    assert bench.sql(f"SELECT step, basis FROM reference_prices WHERE trade_date = '{WEEK[1]}'") == [(2, "disputed")]
    assert "corporate_actions got rows that disagree" in " ".join(bench.connect().screen("RETURNS < 0").cautions)
