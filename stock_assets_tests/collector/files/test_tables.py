"""Small made-up tables in the layouts that users have."""

import json
import os
import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest

from stock_assets.market.clock import at
from stock_assets_tests.support.bench import WEEK, csv_bar
from stock_assets_tests.support.messages import has_message

PLAIN = "date,open,high,low,close,volume,amount"


def rows(volume=123_456, amount=1_234_560, days=WEEK, scale=1):
    return [f"{day},{10 * scale},{10.1 * scale:.2f},{9.9 * scale:.2f},{10 * scale},{volume},{amount}" for day in days]


def refusal(bench, name, *lines, **flags):
    version = bench.version
    (reason,) = bench.import_text(name, *lines, **flags).file_report.refused.values()
    assert bench.version == version
    return reason


@pytest.mark.parametrize(
    ("header", "volume", "amount"),
    [
        (PLAIN, 123_456, 1_234_560),
        (PLAIN, 1234.56, 1_234_560),
        (PLAIN, 1234.56, 1234.56),
        (PLAIN, 1234.56, 123.456),
        (PLAIN, 123_456, 1234.56),
        ("日期,开盘,最高,最低,收盘,成交量(万股),成交额(万元)", 12.3456, 123.456),
        (PLAIN, "12.3456万", "123.456万"),
    ],
)
def test_units_come_from_the_header_and_from_amount_over_volume(bench, header, volume, amount):
    bench.import_text("sh600000.csv", header, *rows(volume, amount))
    assert bench.sql("SELECT DISTINCT symbol, volume, amount FROM kline") == [("600000.SH", 123_456, 1_234_560)]


def test_without_an_amount_an_unknown_unit_is_null_and_said(bench):
    lines = [row.rpartition(",")[0] for row in rows()]
    outcome = bench.import_text("600000.csv", "date,open,high,low,close,volume", *lines)
    assert bench.sql("SELECT count(*), count(volume) FROM kline") == [(5, 0)]
    assert has_message(str(outcome.file_report.cautions), "cannot be known")
    bench.import_text("600000.csv", "date,open,high,low,close,volume(手)", *lines)
    assert bench.sql("SELECT DISTINCT volume FROM kline") == [(12_345_600,)]


@pytest.mark.parametrize(
    ("name", "lines", "cause", "flags", "table"),
    [
        ("000001.csv", [PLAIN, *rows(scale=380)], "--symbol 000001.SH", {"symbol": "000001.SH"}, "index_kline"),
        ("000001.csv", [PLAIN, *rows(scale=380)], "--dataset", {"dataset": "index_kline"}, "index_kline"),
        ("bars.csv", [PLAIN, *rows()], "--symbol", {"symbol": "600000"}, "kline"),
        (
            "spot.csv",
            ["代码,最新价,今开,最高,最低,昨收,成交量,成交额", "600000,10,10,11,9,10,5,5000"],
            "--date",
            {"day": WEEK[0]},
            "kline",
        ),
        (
            "20260822/spot.csv",
            ["代码,最新价,今开,最高,最低,昨收,成交量,成交额", "600000,10,10,11,9,10,5,5000"],
            "not a past trading day",
            {"day": WEEK[4]},
            "kline",
        ),
        (
            "600000.csv",
            [PLAIN, *rows(days=pd.date_range("2025-07-04", periods=10, freq="7D").date)],
            "weeks or months",
            {"dataset": "kline"},
            "kline",
        ),
        (
            "changes.csv",
            ["chang_date,code,in_out", "2020/6/15,1,takein"],
            "--symbol",
            {"symbol": "000300.SH"},
            "index_changes",
        ),
    ],
)
def test_what_cannot_be_known_is_refused_with_the_flag_that_settles_it(bench, name, lines, cause, flags, table):
    assert cause in refusal(bench, name, *lines)
    bench.import_text(name, *lines, **flags)
    assert bench.sql(f"SELECT count(*) FROM {table}") == [(len(lines) - 1,)]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("SH#600000.txt", ["600000 甲 日线 后复权", PLAIN, *rows()]),
        ("600000.csv", [f"{PLAIN},adjustflag", *(f"{row},2" for row in rows())]),
        ("600000.csv", [PLAIN, *rows(amount=1_260_000)]),
        ("600000.csv", [PLAIN, *rows(scale=0.5)]),
        ("600000.csv", ["date,open,high,low,close", "2026-08-21,9.9713,10.0412,9.9,10"]),
        ("600000_qfq.csv", ["date,open,high,low,close", "2026-08-21,10,10,10,10"]),
    ],
)
def test_adjusted_prices_never_enter(bench, name, lines):
    assert "adjusted" in refusal(bench, name, *lines)


@pytest.mark.parametrize("order", ["first", "second", "together"])
def test_a_bar_saved_during_trading_yields_to_the_finished_one(bench, order):
    early = bench.write(
        "600000.csv", "\n".join([PLAIN, *rows(days=WEEK[3:4]), "2026-08-21,10,10.1,9.9,10.05,500,5000"])
    )
    final = bench.write("daily.csv", "ts_code,trade_date,open,high,low,close,pre_close,vol,amount\n" + csv_bar())
    for paths in {"first": [[early], [final]], "second": [[final], [early]], "together": [[early, final]]}[order]:
        bench.import_(*paths)
    assert bench.sql("SELECT close, volume FROM kline WHERE trade_date = '2026-08-21'") == [(10, 100_000)]


def test_a_files_own_time_shows_that_its_last_bar_is_unfinished(bench):
    path = bench.write("600000.csv", "\n".join([PLAIN, *rows()]))
    os.utime(path, (at(WEEK[4], time(10)).timestamp(),) * 2)
    bench.import_(path)
    assert bench.sql("SELECT trade_date, reasons FROM quarantine") == [(WEEK[4], "finished")]


def test_a_change_gives_pre_close_only_if_it_allows_for_ex_dates(bench):
    header = "日期,股票代码,开盘,收盘,最高,最低,成交量,成交额,振幅,涨跌幅,涨跌额"
    bench.import_text(
        "a.csv", header, f"{WEEK[0]},600000,10,10,10,10,1,1000,0,0,0", f"{WEEK[1]},600000,9,9,9,9,1,900,0,-10,-1"
    )
    bench.import_text(
        "600001.csv", "date,open,high,low,close,pct_change", f"{WEEK[0]},10,10,10,10,+25%", f"{WEEK[1]},9,9,9,9,0%"
    )
    assert bench.sql("SELECT pre_close FROM kline ORDER BY symbol, trade_date") == [(None,), (None,), (8,), (9,)]


@pytest.mark.parametrize("form", ["xlsx", "parquet", "json", "jsonl", "tdx", "tdx bare"])
def test_every_container_gives_the_same_bars(bench, form):
    frame = pd.DataFrame(
        {
            "code": 1,
            "date": pd.to_datetime(WEEK),
            "open": 10.0,
            "high": 10.1,
            "low": 9.9,
            "close": 10.01,
            "volume": 12_345_678_901,
            "amount": 123_456_789_012.34,
        }
    )
    path = bench.folder / f"bars.{form}"
    if form == "xlsx":
        frame.to_excel(path, startrow=2)
    elif form == "parquet":
        frame.assign(date=frame.date.dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")).astype(
            {"close": "float32"}
        ).to_parquet(path)
    elif form.startswith("json"):
        frame.to_json(path, orient="records", lines=form == "jsonl", date_format="iso")
    else:
        title = (
            ""
            if "bare" in form
            else "000001 甲 日线 不复权\n  日期\t  开盘\t  最高\t  最低\t  收盘\t 成交量\t 成交额\n"
        )
        body = frame.drop(columns="code").to_csv(header=False, index=False, date_format="%m/%d/%Y")
        path = bench.write("SZ#000001.txt", f"{title}{body}数据来源:通达信\n".encode("gbk"))
    assert not bench.import_(path).file_report.refused
    assert bench.sql("SELECT * EXCLUDE (pre_close, source) FROM kline ORDER BY ALL") == [
        ("000001.SZ", day, 10, 10.1, 9.9, 10.01, 12_345_678_901, 123_456_789_012.34) for day in WEEK
    ]


def test_records_with_the_articles_names(bench):
    tick = {"dm": "600000", "cjjg": 10.5, "cjl": 3, "cjsj": "2026-08-21 09:30:03", "jyzd": "买盘"}
    quote = {
        "dm": "600000",
        "cjjg": 10.5,
        "cjl": 30,
        "cjsj": "2026-08-21 15:00:00",
        "zlJlr": -5e6,
        "zlJlb": -1.5,
        "ddx": 0.1,
    }
    bench.import_(
        bench.write("ticks.json", json.dumps([tick, tick | {"jyzd": 1}])),
        bench.write("quotes.json", json.dumps([quote, quote | {"dm": "000001"}])),
    )
    assert bench.sql("SELECT sequence, tick_time, volume, side FROM onebyone ORDER BY 1") == [
        (0, time(9, 30, 3), 300, "buy"),
        (1, time(9, 30, 3), 300, None),
    ]
    assert bench.sql(
        "SELECT DISTINCT price, volume, quote_time, main_net, main_net_pct, ddx "
        "FROM realtime JOIN l2_sign USING (symbol, quote_time)"
    ) == [(10.5, 3000, datetime(2026, 8, 21, 15), -5e6, -1.5, 0.1)]


@pytest.mark.parametrize(
    "stamps",
    [
        "日期,时间|2026/08/21,0935|2026/08/21,0940",
        "date,time|2026-08-21,20260821093500000|2026-08-21,20260821094000000",
    ],
)
def test_minute_bars_find_their_level(bench, stamps):
    header, *moments = stamps.split("|")
    bench.import_text(
        "sh600000.csv",
        f"{header},open,high,low,close,volume,amount",
        *(f"{each},10,10,10,10,500,5000" for each in moments),
    )
    assert bench.sql("SELECT level, bar_time FROM minute_kline ORDER BY 2") == [
        (5, datetime(2026, 8, 21, 9, m)) for m in (35, 40)
    ]


def test_a_workbook_is_limited_by_what_it_unpacks_to(bench):
    book = openpyxl.Workbook()
    book.active["A1"] = "date"
    book.active["XFD1048576"] = 1
    sparse = bench.folder / "sparse.xlsx"
    book.save(sparse)
    padded = bench.folder / "padded.xlsx"
    with zipfile.ZipFile(padded, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2**31
    reasons = bench.import_(sparse, padded).file_report.refused.values()
    assert [("limit of 1 GB" in reason) for reason in reasons] == [True, True]


def test_a_dry_run_shows_what_was_recognised_and_stores_nothing(bench):
    path = bench.write("sh600000.csv", "\n".join([PLAIN, *rows(1234.56)]))
    (found,) = json.loads(bench.cli("import", "--dry-run", path, "--format", "json").stdout)
    assert (found["dataset"], found["rows"], found["symbols"], found["settled"]) == (
        "kline",
        5,
        "600000.SH",
        "volume in lots, amount in yuan",
    )
    assert bench.version == 0
    assert found["last_day"] == str(date(2026, 8, 21))


def test_a_spreadsheets_rounding_never_replaces_an_exact_amount(bench):
    bench.import_bars(csv_bar(vol=23_312_345, amount=23_312_345.678))
    bench.import_text("600000.csv", PLAIN, "2026-08-21,10,10.5,9.5,10,2331234500,2.33E+10")
    assert bench.sql("SELECT amount, pre_close FROM kline") == [(23_312_345_678, 10)]


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("600000_qfq.csv", [PLAIN, *rows()], "its path says qfq"),
        (
            "600000.csv",
            [PLAIN, *rows(amount=1_242_000, days=WEEK[:4]), *rows(amount=1_255_000, days=WEEK[4:])],
            "adjusted",
        ),
        ("600000.csv", ["trade_time,open,high,low,close", "2026-08-21 15:00:00,10,10,10,10"], "like 5min"),
        (
            "600000.csv",
            ["date,open,high,low,close,pre_close", "20260807,9,9,9,9,8", "20260814,8,8,8,8,9", "20260821,9,9,9,9,8"],
            "weeks",
        ),
        ("中证500信息技术.csv", [PLAIN, *rows(scale=380)], "--symbol"),
        ("600000.csv", ["单位：万元", "报告期,营业收入,净利润", "20251231,5,1"], "营业收入(万元)"),
        ("yjbb_20240331.csv", ["股票代码,股票简称,每股收益", "600000,甲,1"], "lacks columns for report_date"),
    ],
)
def test_a_file_that_only_looks_like_a_known_table_is_refused(bench, name, lines, cause):
    assert cause in refusal(bench, name, *lines)


@pytest.mark.parametrize(
    ("name", "lines", "query", "expected"),
    [
        ("600000.csv", [PLAIN[4:], *rows()], "count(*) FROM kline", 5),
        (
            "600000.csv",
            ["时间\t开盘\t最高\t最低\t收盘\t总手\t金额", "2026-08-20,四\t10\t10\t10\t10\t5\t5000"],
            "volume FROM kline",
            500,
        ),
        ("600000_20260821.csv", ["时间,成交价,手数,买卖盘性质", "09:30:03,10,5,买盘"], "volume FROM onebyone", 500),
        (
            "600000.csv",
            [PLAIN, *rows(days=["2026-08-21 11:30", "2026-08-21 14:00"])],
            "max(level) FROM minute_kline",
            60,
        ),
        (
            "all.csv",
            ["code,display_name,name,start_date,end_date", "600289.XSHG,甲,STXT,2000-07-20,2200-01-01"],
            "name FROM stock_list",
            "甲",
        ),
    ],
)
def test_other_tools_tables(bench, name, lines, query, expected):
    bench.import_text(name, *lines)
    assert bench.sql(f"SELECT {query}") == [(expected,)]


def test_one_bar_outside_its_own_range_yields_to_another_sources(bench):
    bench.import_bars(csv_bar())
    bench.import_text("600000.csv", PLAIN, *rows(days=WEEK[4:], scale=0.9))
    assert bench.sql("SELECT close FROM kline") == [(10,)]
