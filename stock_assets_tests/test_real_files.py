"""Every file that users really saved, against a reading by pandas or numpy with each vendor's units written out."""

import struct

import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.messages import has_message

REFUSED = {
    "SH#601003.csv": "its path says qfq",
    **dict.fromkeys(("SH#601003.txt", "SH#601006.txt", "SH#601009.txt", "SH#600000.txt"), "its title says 前复权"),
    "Table.xls": "lacks columns for open, high, low",
    "beijing_code_changes.csv": "built in",
    "calendar.json": "not a list of records",
    "trade_cal.parquet": "trading calendar",
    "delist_period.parquet": "dates announcements",
    "example-hxsec-records.xls": "broker's statement",
    "profile.dat": "only these kinds of file",
}
BAR = ["trade_date", "open", "high", "low", "close", "volume", "amount"]


def same(bench, stored, expected, key, rel=1e-9):
    """Every expected row is stored, with these values."""
    expected = expected.assign(
        **{
            name: pd.to_datetime(expected[name].astype(str).str.strip())
            for name in key
            if name.endswith(("date", "time"))
        }
    )
    ours = expected[key].merge(bench.connect().sql(stored) if isinstance(stored, str) else stored, how="left")
    assert len(ours) == len(expected) > 0
    for name in expected.columns.difference(key):
        if expected[name].dtype.kind in "if":
            tolerance = 0.01 if rel > 1e-9 and name in ("volume", "amount") else rel
            np.testing.assert_allclose(ours[name].astype(float), expected[name], rtol=tolerance, err_msg=name)
        else:
            assert ours[name].tolist() == expected[name].tolist(), name


def bars(frame, headers, lot=1, unit=1):
    frame = frame[headers.split()].set_axis(BAR[: len(headers.split())], axis=1).dropna()
    frame = frame.assign(volume=frame.volume * lot, **({"amount": frame.amount * unit} if "amount" in frame else {}))
    return frame[frame.volume > 0]


def symbol_of(code):
    code = str(code).removesuffix(".0")[-6:].zfill(6)
    return code + {"6": ".SH", "9": ".BJ"}.get(code[0], ".SZ")


def load(bench, *folders):
    file_report = bench.import_(*folders).file_report
    for path, reason in (file_report.refused | file_report.not_understood).items():
        assert REFUSED[path.name] in reason
    assert not bench.sql("FROM quarantine WHERE reasons LIKE '%key_unique%' OR reasons LIKE '%readable%'")
    return len(file_report.refused | file_report.not_understood)


@pytest.mark.slow
def test_user_files(bench, real_data):
    """They come in together, so where two vendors have a bar, the one stored must agree with both."""
    root = real_data / "user_files"
    assert load(bench, root) == 7
    unlabelled = bench.write("601003.csv", (root / "tdx_text/qfq_mootdx/SH#601003.csv").read_bytes())
    assert has_message(bench.import_(unlabelled).file_report.refused[unlabelled], "as it does when prices are adjusted")

    def check(symbol, expected, table="kline"):
        same(bench, f"FROM {table} WHERE symbol = '{symbol}'", expected, ["trade_date"], rel=1e-8)

    for path in (root / "akshare_hist").iterdir():
        frame = pd.read_csv(path).query("日期 != '1995-11-17'")  # Its amount is tenfold off, and it is quarantined.
        check(symbol_of(path.stem), bars(frame, "日期 开盘 最高 最低 收盘 成交量 成交额", 100))
    assert bench.sql("SELECT count(pre_close) FROM kline WHERE source = 'akshare' AND trade_date < '2026-08-19'") == [
        (0,)
    ]
    for path in (root / "netease/original").iterdir():
        frame = pd.read_csv(path, encoding="gbk")
        traded = bars(frame, "日期 开盘价 最高价 最低价 收盘价 成交量 成交金额")
        if len(traded):
            check(symbol_of(path.stem.replace("601313", "601360")), traded.assign(pre_close=frame["前收盘"]))
    for path in (root / "tdx_text/raw_2023").iterdir():
        frame = pd.read_csv(path, encoding="gbk", sep="\t", skiprows=2, names=BAR)
        check(symbol_of(path.stem), bars(frame, " ".join(BAR)))
    for name, symbol, table, lot in (("002673", "002673.SZ", "kline", 1), ("999999", "000001.SH", "index_kline", 100)):
        frame = pd.read_csv(
            root / f"tdx_text/chart_export/{name}.txt",
            encoding="gbk",
            sep="\t",
            skiprows=4,
            header=None,
            usecols=range(6),
            names=BAR[:6],
        )
        check(symbol, bars(frame, " ".join(BAR[:6]), lot), table)
    for path in (root / "tdx_day_2017").iterdir():
        frame = pd.DataFrame(struct.iter_unpack("<5IfI4x", path.read_bytes()), columns=[*BAR[:5], "amount", "volume"])
        check(symbol_of(path.stem), frame.assign(**{name: frame[name] / 100 for name in BAR[1:5]}))
    check(
        "600000.SH", bars(pd.read_csv(root / "baostock/history_k_data.csv"), "date open high low close volume amount")
    )
    frame = pd.read_excel(root / "spreadsheets/stock_lost_zeros/000001.xlsx")
    frame["Trddt"] = pd.to_datetime(frame.Trddt + 8 * 3600, unit="s")
    check("000001.SZ", bars(frame, "Trddt Opnprc Hiprc Loprc Clsprc Dnshrtrd"))
    check(
        "000300.SH",
        bars(pd.read_csv(root / "spreadsheets/HS300_index.csv"), "Date Open High Low Close volume money"),
        "index_kline",
    )

    spot = pd.read_csv(root / "akshare_spot/20260819/all_stocks.csv").assign(day="2026-08-19")
    table = pd.read_excel(root / "tonghuashun/2021_market/Table.xlsx", na_values="--").assign(
        day="2021-11-19", volume=lambda f: f["内盘"] + f["外盘"]
    )
    table = table[~table["代码"].str.match("SH900|SZ20|BJ")]
    for frame, headers, lot in (
        (spot, "day 今开 最高 最低 最新价 成交量 成交额", 100),
        (table, "day 开盘 最高 最低 现价 volume 总金额", 1),
    ):
        frame = frame.assign(symbol=frame["代码"].map(symbol_of).replace("300114.SZ", "302132.SZ"))
        expected = bars(frame, headers, lot).assign(symbol=frame.symbol, pre_close=frame["昨收"])
        same(bench, "FROM kline", expected, ["symbol", "trade_date"], rel=1e-8)

    for level in (1, 5):
        records = struct.iter_unpack("<2H5fI4x", (root / f"tdx_minute/sh688001.lc{level}").read_bytes())
        expected = [
            (f"{day // 2048 + 2004}{day % 2048:04} {minute // 60:02}:{minute % 60:02}", round(close, 2), volume)
            for day, minute, _, _, _, close, _, volume in records
        ]
        same(
            bench,
            f"FROM minute_kline WHERE level = {level}",
            pd.DataFrame(expected, columns=["bar_time", "close", "volume"]),
            ["bar_time"],
        )
    frame = pd.read_excel(root / "spreadsheets/stock_list.xlsx")
    same(
        bench,
        "FROM stock_list",
        pd.DataFrame(
            {"symbol": frame["股票代码"].map(symbol_of).replace("300114.SZ", "302132.SZ"), "name": frame["股票简称"]}
        ),
        ["symbol"],
    )
    for index, members in (("000300.SH", 300), ("000905.SH", 500)):
        assert {len(bench.connect().universe(day, index)) for day in ("2010-03-01", "2016-07-01", "2022-12-12")} == {
            members
        }


@pytest.mark.slow
def test_financials(bench, real_data):
    root = real_data / "financials"
    assert load(bench, root / "baostock", root / "sina", root / "tushare") == 0

    newest = bench.connect().sql("SELECT * EXCLUDE (until_date) FROM finance_pit WHERE until_date = '9999-12-31'")

    def check(frame, symbols, periods, **columns):
        expected = pd.DataFrame(
            {"symbol": symbols, "report_date": periods, **{name: frame.eval(how) for name, how in columns.items()}}
        )
        for name in columns:
            same(
                bench,
                newest,
                expected[["symbol", "report_date", name]].dropna(),
                ["symbol", "report_date"],
                rel=0.005,
            )

    profit, growth = (
        pd.read_csv(root / f"baostock/{name}_data.csv").query(
            "code not in ('sz.000022', 'sz.000043', 'sh.601313', 'sz.300114')"
        )
        for name in ("profit", "growth")
    )
    check(
        profit,
        profit.code.map(symbol_of),
        profit.statDate,
        total_net_profit="netProfit",
        gross_margin_pct="gpMargin * 100",
        total_shares="totalShare",
    )
    check(growth, growth.code.map(symbol_of), growth.statDate, profit_growth_pct="YOYPNI * 100")
    for path in (root / "tushare").iterdir():
        frame = pd.read_csv(path).rename(columns=lambda name: name.removeprefix("indiv_fin_"))
        check(frame, frame.ts_code, frame.end_date, eps="eps", recurring_profit="profit_dedt", roe_pct="roe_waa")
    items = {
        "income_statement": ("revenue", "营业收入"),
        "balance_sheet": ("total_assets", "资产总计"),
        "cash_flow_statement": ("operating_cash_flow", "经营活动产生的现金流量净额"),
    }
    for folder in (root / "sina").iterdir():
        for name, (column, item) in items.items():
            row = (
                pd.read_csv(folder / f"{name}.xls", encoding="gbk", sep="\t", index_col=0)
                .loc[item]
                .iloc[:-2]
                .astype(float)
            )
            frame = row[row != 0].rename("value").reset_index()
            check(frame, symbol_of(folder.name), frame["index"], **{column: "value"})
    # Its statements have no dates, and the file beside them has: Monday 2017-10-30.
    reports = [bench.connect().financials(day, "600977").iloc[0] for day in ("2017-10-30", "2017-10-31")]
    assert [str(report.report_date.date()) for report in reports] == ["2017-06-30", "2017-09-30"]
    assert reports[1].revenue_q == pytest.approx(6_680_272_898.80 - 4_551_970_936.19)


@pytest.mark.slow
def test_flows_ticks_and_a_day_of_tushares_other_tables(bench, real_data):
    day = real_data / "tushare_by_day_2026/20260819"
    assert (
        load(
            bench,
            real_data / "flows",
            real_data / "ticks_2018",
            *(day / name for name in ("top_list.csv", "moneyflow_hsgt.csv", "minute", "stk_limit.csv")),
        )
        == 0
    )
    for path in (real_data / "flows").glob("*-mf.csv"):
        frame = pd.read_csv(path)
        main = frame.eval("buy_lg_amount + buy_elg_amount - sell_lg_amount - sell_elg_amount")
        expected = pd.DataFrame(
            {
                "symbol": frame.ts_code,
                "trade_date": frame.trade_date,
                "net": frame.net_mf_amount * 1e4,
                "main_net": (main * 1e4).round(),
            }
        )
        same(bench, "FROM zjlrqs", expected, ["symbol", "trade_date"])
    totals = "SELECT trade_date, sum(net_buy) AS net_buy, sum(amount) AS amount FROM bshgt GROUP BY 1"
    frame = pd.read_csv(real_data / "flows/hsgt_moneyflow.csv")
    same(
        bench,
        totals,
        pd.DataFrame(
            {
                "trade_date": frame.market_flow_trade_date,
                "net_buy": (frame.market_flow_hgt + frame.market_flow_sgt) * 1e6,
                "amount": np.nan,
            }
        ),
        ["trade_date"],
    )
    frame = pd.read_csv(day / "moneyflow_hsgt.csv")
    same(
        bench,
        totals,
        pd.DataFrame({"trade_date": frame.trade_date, "amount": frame.north_money * 1e6, "net_buy": np.nan}),
        ["trade_date"],
    )
    for path in (real_data / "ticks_2018").rglob("*.csv"):
        frame = pd.read_csv(path)[::-1].reset_index()
        expected = pd.DataFrame(
            {
                "sequence": frame.index,
                "price": frame.price,
                "volume": frame.volume * 100,
                "side": frame.direction.map({1: "buy", -1: "sell", 0: "neutral"}),
            }
        )
        same(
            bench,
            f"FROM onebyone WHERE symbol = '{symbol_of(path.parent.name)}' AND trade_date = '{path.stem}'",
            expected,
            ["sequence"],
        )
    frame = (
        pd.read_csv(day / "top_list.csv")
        .query("ts_code == '000505.SZ'")
        .rename(columns={"ts_code": "symbol", "l_buy": "buy_amount"})
    )
    same(bench, "FROM longhubang", frame[["symbol", "reason", "buy_amount", "net_amount"]], ["symbol", "reason"])
    frame = pd.read_csv(day / "minute/1min/000020.SZ.csv").rename(
        columns={"ts_code": "symbol", "trade_time": "bar_time", "vol": "volume"}
    )
    same(bench, "FROM minute_kline WHERE level = 1", frame, ["symbol", "bar_time"])
    frame = (
        pd.read_csv(day / "stk_limit.csv")
        .rename(columns={"ts_code": "symbol"})
        .query("symbol.str.startswith('60') and up_limit < 99999")
    )
    same(bench, "FROM published_limits", frame, ["symbol", "trade_date"])


@pytest.mark.slow
def test_reference(bench, real_data):
    root = real_data / "reference"
    assert load(bench, root) == 4
    for path in (root / "index").iterdir():
        frame = pd.read_csv(path)
        same(
            bench,
            f"FROM index_kline WHERE symbol = '{frame.ts_code[0]}'",
            bars(frame, "trade_date open high low close vol amount", 100, 1000),
            ["trade_date"],
        )
    frame = pd.read_parquet(root / "tushare_2026/indices.parquet").query("code == '000001'")
    same(bench, "FROM index_kline WHERE symbol = '000001.SH'", bars(frame, " ".join(BAR), 100, 1000), ["trade_date"])
    frame = pd.read_parquet(root / "tushare_2026/st_stock.parquet")
    same(
        bench,
        "FROM st_list",
        frame.assign(symbol=frame.code + "." + frame.exchange)[["symbol", "trade_date", "name"]],
        ["symbol", "trade_date"],
    )
    frame = pd.read_csv(root / "baostock_2023/stock_basic.csv", encoding="gbk").query(
        "type == 1 and code not in ('sz.000022', 'sz.000043')"
    )
    listed = (
        frame[(frame.ipoDate <= "2015-06-30") & ~(frame.outDate <= "2015-06-30")]
        .code.map(symbol_of)
        .replace("300114.SZ", "302132.SZ")
    )
    assert bench.connect().universe("2015-06-30").symbol.tolist() == sorted(listed)
    assert bench.sql("SELECT industry FROM universe WHERE symbol = '600000.SH' AND day = '2023-03-20'") == [("银行",)]
    assert str(bench.sql("SELECT delist_date FROM stock_list WHERE symbol = '000638.SZ'")[0][0]) == "2026-06-03"


def test_akshares_unfinished_last_bars_yield_to_tushares(tmp_path, real_data):
    bench = Bench(tmp_path)
    final = real_data / "tushare_by_day_2026/20260618/daily.csv"
    bench.import_(final)
    bench.import_(real_data / "user_files/akshare_hist/000962.csv")
    assert bench.sql("SELECT close FROM kline WHERE symbol = '000962.SZ' AND trade_date = '2026-06-18'") == [(63.01,)]
