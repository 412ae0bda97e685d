"""Bars as they are really saved. Every row is made up."""

import pytest

from stock_assets.datasets.batches.columns import OTHER_MARKET
from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar

JOINQUANT = "date,open,close,high,low,volume,money"
PLAIN = "date,code,open,high,low,close,volume,amount"


def closes(bench):
    return [close for (close,) in bench.sql("SELECT close FROM kline ORDER BY symbol, trade_date")]


def refusal(outcome):
    (reason,) = outcome.file_report.refused.values()
    return reason


@pytest.mark.parametrize("header", [JOINQUANT, JOINQUANT.replace("money", "total_turnover")])
def test_bars_whose_volume_may_be_adjusted_wait_for_the_users_word(bench, header):
    lines = header, *(f"{day},9,9,9.18,8.82,1000000,9000000" for day in WEEK)
    assert "--unadjusted" in refusal(bench.import_text("000901.XSHE.csv", *lines))
    bench.import_text("000901.XSHE.csv", *lines, is_unadjusted=True)
    assert closes(bench) == [9] * 5


def test_an_ex_date_shows_that_such_bars_are_not_adjusted(bench):
    rows = f"{WEEK[0]},10,10,10,10,1000,10000,10", f"{WEEK[1]},9.5,9.5,9.5,9.5,1000,9500,9.5"
    bench.import_text("000901.XSHE.csv", f"{JOINQUANT},pre_close", *rows)
    assert closes(bench) == [10, 9.5]


def test_the_same_amounts_at_other_prices_replace_nothing_in_any_year(bench):
    days = ["2025-12-30", "2025-12-31", "2026-01-05"]
    bench.import_text("true.csv", PLAIN, f"{days[2]},000901,10,10.2,9.8,10,900000,9000000")
    adjusted = bench.write("in/adjusted.csv", "\n".join([PLAIN, *(f"{d},000901,9,9.18,8.82,9,1e6,9e6" for d in days)]))
    bench.write("in/other.csv", f"{PLAIN}\n{days[2]},600000,20,20,20,20,1000,20000")
    result = bench.cli("import", adjusted.parent)
    assert result.exit_code == 1
    assert "adjusted prices" in result.stderr
    assert closes(bench) == [10, 20]
    assert not list(bench.store.staging.glob("*.parquet"))


def test_a_file_that_disagrees_with_many_bars_is_held_and_a_few_corrections_are_not(bench):
    days = bench.calendar.days(WEEK[0].replace(day=3), WEEK[-1])
    bench.import_bars(*(csv_bar(day=day) for day in days))
    bench.import_bars(*(csv_bar(day=day, close=10.1) for day in days[:9]), replaces=False)
    assert closes(bench) == [10.1] * 9 + [10] * 6

    wrong = [csv_bar(day=day, close=10.3) for day in days]
    assert "disagrees with 15 stored bars" in refusal(bench.import_bars(*wrong, replaces=False))
    assert bench.cli("import", bench.folder / "daily.csv", "--replace").exit_code == 0
    assert closes(bench) == [10.3] * 15


def test_finished_bars_replace_a_whole_snapshot_of_the_morning(bench):
    codes = [600000 + number for number in range(15)]
    bench.import_text("morning.csv", PLAIN, *(f"{WEEK[0]},{code},10,10.1,9.9,10.1,1000,10000" for code in codes))
    bench.import_text("evening.csv", PLAIN, *(f"{WEEK[0]},{code},10,10.4,9.9,10.3,3000,30600" for code in codes))
    assert closes(bench) == [10.3] * 15


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_two_files_that_differ_by_single_precision_give_the_finer_bar(bench, names):
    bench.write(f"in/{names[0]}.csv", f"{PLAIN}\n{WEEK[0]},600901,70.0999985,71.5,68,70.5,26400000,1846980352")
    bench.write(f"in/{names[1]}.csv", f"{PLAIN}\n{WEEK[0]},600901,70.1,71.5,68,70.5,26400000,1846980366.05")
    bench.import_(bench.folder / "in")
    assert bench.sql("SELECT open, amount FROM kline") == [(70.1, 1846980366.05)]


def test_blank_cells_among_padded_columns_shift_nothing(bench):
    header = ".\t\t代码\t\t名称\t\t涨幅\t\t现价\t\t总手\t\t总金额\t\t开盘\t\t最高\t\t最低\t\t"
    rest = "10.20\t\t10000000\t101000000\t10.00\t\t10.30\t\t9.90\t\t"
    rows = (
        f"4\t\tSH600901\t甲乙股份\t+2.00%\t\t{rest}",
        f"\t\tSH600902\t甲乙\t\t+2.00%\t\t{rest}",
        f"\t\tSH600903\t甲乙股份\t\t\t{rest}",
    )
    bench.import_text("Table.txt", header, *rows, day=WEEK[0])
    assert bench.sql("SELECT open, high, low, close FROM kline") == [(10, 10.3, 9.9, 10.2)] * 3


def test_a_cells_own_multiple_and_a_formulas_quotes_are_read(bench):
    header = '="日期",="代码",开盘,最高,最低,收盘,成交量(万股),成交额(万元),备注'
    rows = f'="{WEEK[0]}",="000901",10,10,10,10,1500,1.5亿,#REF!', f'="{WEEK[1]}",="000901",10,10,10,10,50,500,'
    bench.import_text("bars.csv", header, *rows)
    assert bench.sql("SELECT volume, amount FROM kline ORDER BY trade_date") == [(15e6, 1.5e8), (5e5, 5e6)]


def test_a_percentage_is_no_price(bench):
    bench.import_bars(csv_bar().replace(",10.5,", ",10.5%,"))
    assert bench.sql("SELECT reasons FROM quarantine")[0][0].startswith("readable")


def test_rows_that_no_table_takes_are_named_and_do_not_judge_the_file(bench):
    abroad = [csv_bar(f"93{number:04}.CSI", close=2368.831, amount=5) for number in range(12)]
    path = bench.write("daily.csv", "\n".join([HEADER, csv_bar("551900.SH"), csv_bar("200011.SZ"), *abroad]))
    said = bench.cli("import", path).stderr
    assert bench.sql("SELECT symbol FROM fund_kline") == [("551900.SH",)]
    assert "(B share): 200011.SZ." in said
    assert f"({OTHER_MARKET}): 930000.CSI, 930001.CSI" in said
