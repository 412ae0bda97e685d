"""Statements as users export them, save them again, and import them more than once."""

import io
import os
import random
from datetime import time

import pandas as pd
import pytest

from stock_assets.market.clock import at
from stock_assets.research.accounts.files import read_account_file
from stock_assets.research.accounts.folders import import_from_folder, new_files
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.broker import LAYOUTS, NUMBER, Broker, import_file
from stock_assets_tests.support.messages import figures_in, message_with
from stock_assets_tests.support.trading import DAYS

ENTRIES = "SELECT trade_date, kind, symbol, shares, cash FROM account_entries ORDER BY ALL"


def busy_broker(seed=0):
    chance = random.Random(seed)
    broker = Broker()
    broker.deposit(DAYS[0], 1_000_000)
    for day in DAYS:
        for _ in range(chance.randrange(4)):
            fill = day, chance.choice(["000001.SZ", "600000.SH"]), chance.choice([100, 200, -100]), 10.01
            for _ in range(chance.choice([1, 2])):
                broker.trade(*fill)
    return broker


def expected(broker):
    kinds = {"银行转证券": "deposit", "证券买入": "buy", "证券卖出": "sell"}
    return sorted(
        (
            pd.Timestamp(line["day"]).date(),
            kinds[line["word"]],
            line["symbol"] or None,
            line["signed"],
            float(line["cash"]),
        )
        for line in broker.lines
    )


def lines_of(bench, path):
    lines = read_account_file(bench.opened.studies(), "main", path).lines
    columns = lines[["_day", "kind", "_symbol", "_shares", "_cash"]].astype(object)
    return sorted(columns.where(columns.notna(), None).itertuples(index=False, name=None))


def as_workbook(frame):
    content = io.BytesIO()
    frame.to_excel(content, index=False)
    return content.getvalue()


def as_a_spreadsheet_has_it(frame):
    """Codes lose their zeros, and money gets commas."""
    money = frame["发生金额"].astype(float).map("{:,.2f}".format)
    days = pd.to_datetime(frame["成交日期"]).map(lambda day: f"{day.year}/{day.month}/{day.day}")
    return frame.assign(证券代码=frame["证券代码"].str.lstrip("0"), 发生金额=money, 成交日期=days)


SAVED_AGAIN = {
    "utf8.csv": lambda frame: frame.to_csv(index=False).encode("utf-8-sig"),
    "utf16.txt": lambda frame: frame.to_csv(index=False, sep="\t").encode("utf-16"),
    "newest_first.csv": lambda frame: frame[::-1].to_csv(index=False).encode("gbk"),
    "other_order.csv": lambda frame: frame[frame.columns[::-1]].to_csv(index=False).encode("gbk"),
    "with_title.csv": lambda frame: f"交割单\n\n{frame.to_csv(index=False)}\n合计\n".encode("gbk"),
    "excel.csv": lambda frame: as_a_spreadsheet_has_it(frame).to_csv(index=False).encode("gbk"),
    "workbook.xlsx": as_workbook,
    "typed.xlsx": lambda frame: as_workbook(pd.read_csv(io.StringIO(frame.to_csv(index=False)))),
}


@pytest.mark.parametrize("name", SAVED_AGAIN)
def test_a_statement_that_is_saved_again_has_the_same_lines(bench, name):
    broker = busy_broker()
    header, *rows = broker.rows("tonghuashun")
    path = bench.write(name, SAVED_AGAIN[name](pd.DataFrame(rows, columns=header)))
    assert lines_of(bench, path) == expected(broker)


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_exports_count_once_and_equal_fills_twice_in_any_order_and_layout(bench, seed):
    chance = random.Random(seed)
    broker = busy_broker(seed)
    spans = [(0, 3), (2, 5), (4, 6), (1, 4)]
    for first, last in chance.sample(spans, len(spans)):
        part = Broker(lines=[line for line in broker.lines if line["day"] <= f"{DAYS[last]:%Y%m%d}"])
        imported = import_file(bench, part.export(bench, chance.choice(LAYOUTS[:-1]), DAYS[first]), DAYS[last])
    assert bench.sql(ENTRIES) == expected(broker)
    assert imported.faults == []


def test_a_statement_that_contradicts_the_stored_one_is_refused_unless_it_is_to_replace_it(bench):
    brokers = [Broker(), Broker()]
    for broker, price in zip(brokers, (10, 11), strict=True):
        broker.deposit(DAYS[0], 50_000)
        broker.trade(DAYS[0], "600000.SH", 100, price)
    import_file(bench, brokers[0].export(bench))
    with pytest.raises(StockAssetsError, match=message_with("give --replace")):
        import_file(bench, brokers[1].export(bench))
    assert bench.sql(ENTRIES) == expected(brokers[0])
    import_file(bench, brokers[1].export(bench), replaces=True)
    assert bench.sql(ENTRIES) == expected(brokers[1])


def test_the_settings_can_name_the_columns_of_any_other_layout(bench):
    path = bench.write("other.csv", "When,What,Code,Units,At,Net\n2026-08-10,B,600000,100,10,-1005\n")
    with pytest.raises(StockAssetsError, match=message_with("it is no statement")):
        lines_of(bench, path)
    columns = {"date": "When", "business": "What", "quantity": "Units", "price": "At", "cash": "Net"}
    bench.configure(accounts={"main": {"columns": columns, "kinds": {"B": "buy"}}})
    assert lines_of(bench, path) == [(DAYS[0], "buy", "600000.SH", 100, -1005)]


def test_a_statement_that_was_saved_before_the_days_trades_were_cleared_does_not_cover_that_day(bench):
    broker = Broker()
    broker.deposit(DAYS[0], 1000)
    broker.deposit(DAYS[2], 1000)
    path = broker.export(bench)
    os.utime(path, (at(DAYS[2], time(16)).timestamp(),) * 2)
    assert read_account_file(bench.opened.studies(), "main", path).last_day == DAYS[1]


def test_a_watched_folder_gives_each_file_once_and_a_refusal_names_none(bench):
    broker = busy_broker()
    bench.configure(accounts={"main": {"folder": str(bench.folder / "exports")}})
    for path in (broker.export(bench), bench.write(f"exports/{NUMBER}-notes.txt", NUMBER)):
        os.utime(path, (bench.now.timestamp(),) * 2)
    with bench.writing() as opened:
        files = list(new_files(opened.studies(), "main").values())
        with pytest.raises(StockAssetsError) as refusal:
            import_from_folder(opened.studies(), opened.cleaning, opened.analysis, "main", files)
        assert [path.suffix for path in new_files(opened.studies(), "main").values()] == [".txt"]
    assert NUMBER not in str(refusal.value)
    assert bench.sql(ENTRIES) == expected(broker)


def test_the_real_statement_is_read_whole_and_its_missing_lines_are_found(bench, real_data):
    imported = import_file(bench, next((real_data / "user_files" / "broker").iterdir()))
    assert bench.sql("SELECT count(*), round(sum(cash), 2) FROM account_entries") == [(13, 234_438.16)]
    assert imported.standing["quarantined"] == 0
    # Its publisher left lines out, so its own balances do not follow from one another.
    assert figures_in(imported.faults[0]) == [1712.13, 4499.87]
    # 600 units at 10.496 became 60 on the day of their purchase.
    assert bench.sql("SELECT DISTINCT shares, value FROM account_holdings WHERE symbol = '511030.SH'") == [(60, 6297.6)]
