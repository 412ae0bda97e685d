"""Zip files, and the TDX files that come in them."""

import io
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest

from stock_assets.collector.files import archives
from stock_assets.collector.sources.tdx import gbbq
from stock_assets_tests.support import downloads
from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar
from stock_assets_tests.support.downloads import Files, zipped
from stock_assets_tests.support.years import BOND, synthetic_years

YEARS = synthetic_years(WEEK)


def test_tdxs_zips_are_imported_as_they_are(bench):
    files = Files(YEARS)
    inner = {"gpcw20260331.zip": files.content("gpcw20260331.zip")}
    paths = [bench.write(name, files.content(name)) for name in ("hsjday.zip", "gbbq.zip")]
    outcome = bench.import_(*paths, bench.write("tdxfin.zip", zipped(inner)))
    assert not outcome.file_report.refused
    assert not outcome.file_report.not_understood
    bonds = YEARS.bars[YEARS.bars.symbol == BOND]
    assert bench.sql("SELECT close, volume FROM bond_kline ORDER BY trade_date") == list(
        zip(bonds.close, bonds.volume, strict=True)
    )
    assert bench.sql("SELECT count(*), count(DISTINCT symbol) FROM kline") == [(100, 20)]
    assert bench.sql("SELECT DISTINCT announce_date, revenue, eps FROM finance") == [(date(2026, 4, 28), 3e9, 0.5)]
    assert bench.sql("SELECT total_shares FROM valuation WHERE symbol = '600000.SH' ORDER BY trade_date") == [
        *[(1e9,)] * 2,
        *[(2e9,)] * 3,
    ]


def test_f21_a_day_files_volume_has_64_bits_and_bonds_in_lots_become_bonds(bench):
    prices = {"open": [1.0, 120], "high": [1.0, 120], "low": [1.0, 120], "close": [1.0, 120]}
    bars = pd.DataFrame(
        {"symbol": ["159518.SZ", BOND], **prices, "volume": [8_285_468_730, 50], "amount": [8.3e9, 6e4]}
    )
    bench.import_(bench.write("20260320.zip", zipped(downloads.day_files(date(2026, 3, 20), bars))))
    assert bench.sql("SELECT trade_date, volume FROM fund_kline") == [(date(2026, 3, 20), 8_285_468_730)]
    assert bench.sql("SELECT volume FROM bond_kline") == [(500,)]


def test_a_member_cannot_leave_its_folder_and_a_bad_archive_is_refused_by_name(bench, monkeypatch):
    text = f"{HEADER}\n{csv_bar()}\n"
    outcome = bench.import_(bench.write("a/b/mine.zip", zipped({"../../../out.csv": text, "/root/notes.doc": "x"})))
    assert bench.sql("SELECT count(*) FROM kline") == [(1,)]
    assert not list(bench.folder.rglob("out.csv"))
    assert list(outcome.file_report.not_understood) == [bench.folder / "a/b/mine.zip/root/notes.doc"]
    deep = zipped({"b.zip": zipped({"c.zip": zipped({"d.csv": text})})})
    cases = {"cut short": zipped({"a.csv": text})[:-9], "deep": deep, "checks for a browser": downloads.BOT_CHECK}
    for name, content in cases.items():
        assert bench.import_(bench.write(f"{name}.zip", content)).file_report.refused
    monkeypatch.setattr(archives, "MOST_BYTES", 10)
    assert "limit" in str(bench.import_(bench.write("big.zip", zipped({"a.csv": text}))).file_report.refused)


def test_a_name_in_gbk_is_read_as_chinese(tmp_path):
    content = zipped({"XXXX300.csv": "x"}).replace(b"XXXX", "沪深".encode("gbk"))
    assert zipfile.is_zipfile(io.BytesIO(content))
    (tmp_path / "a.zip").write_bytes(content)
    with archives.unzipped(tmp_path / "a.zip") as folder:
        assert [path.name for path in folder.iterdir()] == ["沪深300.csv"]


def test_gbbq_is_deciphered_as_pytdx_does(real_data, tmp_path):
    from pytdx.reader.gbbq_reader import GbbqReader

    data = (2000).to_bytes(4, "little") + (real_data / "tdx_gbbq/2021/gbbq").read_bytes()[4 + 29 * 50_000 :][
        : 29 * 2000
    ]
    (tmp_path / "gbbq").write_bytes(data)
    theirs = GbbqReader().get_df(str(tmp_path / "gbbq"))
    ours = gbbq._records(data, WEEK[0])
    assert all(np.array_equal(theirs[name].to_numpy(), ours[name].to_numpy()) for name in theirs)


def test_real_statements_and_former_names(bench, real_data):
    bench.import_(real_data / "financials/tdx_gpcw", real_data / "reference/tdx")
    query = "SELECT announce_date, revenue, net_profit, eps, date_basis FROM finance WHERE symbol = '600519.SH'"
    assert bench.sql(query) == [(None, pytest.approx(13.64e9, 1e-3), pytest.approx(6.569e9, 1e-3), 6.33, "deadline")]
    balanced = "abs(total_assets - total_liabilities - total_equity) < total_assets / 1000"
    assert bench.sql(f"SELECT avg(({balanced})::INT) > 0.99 FROM finance WHERE year(report_date) = 2011") == [(True,)]
    assert bench.sql("SELECT count(announce_date), min(total_assets) > 0 FROM finance") == [(3, True)]
    periods = bench.sql("SELECT first_day, last_day FROM st_periods WHERE symbol = '000004.SZ' AND is_st ORDER BY 1")
    assert periods == [(date(1999, 4, 27), date(2001, 3, 5)), (date(2006, 4, 21), date(2011, 6, 7))]
