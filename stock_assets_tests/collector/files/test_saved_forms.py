import pytest

from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar

ROWS = [csv_bar("600519.SH", close=1234.5), csv_bar("000001.SZ")]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
SAVED_AS = {
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "bare cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "gbk title and footer": f"日线行情\n\n{CLEAN}数据来源:某处\n".encode("gbk"),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "spaces and capitals": CLEAN.upper().replace(",", " , ").encode(),
    "pandas index": "\n".join(f"{n},{line}" for n, line in zip(("", 0, 1), CLEAN.split(), strict=True)).encode(),
    "empty rows and trailing commas": f"{HEADER}\n{ROWS[0]},,\n,,,,,,,,\n\n{ROWS[1]}".encode(),
    "units and totals": f"{HEADER}\n,,元,元,元,元,元,,\n{ROWS[0]}\n{ROWS[1]}\n合计,,,,,,,2000,124450\n".encode(),
    "dates in words": CLEAN.replace("20260821", "21 Aug 2026").encode(),
    "excel's day numbers": CLEAN.replace("20260821", "46255").encode(),
    "pasted together": f"{HEADER}\n{ROWS[0]}\n{HEADER}\n{ROWS[1]}\n".encode(),
    "spreadsheet": CLEAN.replace("20260821", "2026/8/21").replace("1234.5", '"1,234.50"').encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(bench, form):
    bench.import_(bench.write("daily.csv", SAVED_AS[form]))
    assert bench.sql("FROM kline ORDER BY symbol") == [
        ("000001.SZ", WEEK[4], 10.0, 10.5, 9.5, 10.0, 10.0, 100_000, 1_000_000.0, "tushare"),
        ("600519.SH", WEEK[4], 1234.5, 1235.0, 1234.0, 1234.5, 10.0, 100_000, 123_450_000.0, "tushare"),
    ]
    assert bench.sql("FROM quarantine") == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CLEAN.replace("20260821", "08/07/2026"), "year first"),
        (CLEAN.replace(",", ";").replace(".5", ",5").replace(".0", ",0"), "decimal point"),
        (CLEAN.replace("pre_close", "close"), "two columns named"),
        (CLEAN.replace("600519.SH,", '600519.SH,"'), "never closed"),
        ("a,b\n1,2\n", "not those of a known table"),
        ("", "not those of a known table"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(bench, text, reason):
    path = bench.write("daily.csv", text)
    assert reason in bench.import_(path).file_report.refused[path]
    assert bench.version == 0


def test_an_older_list_adds_stocks_but_never_undoes_a_newer_name(bench):
    header = "ts_code,symbol,name,industry,list_date\n"
    bench.import_(bench.write("20260821/stock_basic.csv", header + "000001.SZ,1,*ST新名,,19910403\n"))
    older = header + "000001.SZ,1,旧名,银行,19910403\n000003.SZ,3,退市,,\n"
    bench.import_(bench.write("20260130/stock_basic.csv", older.encode("gbk")))
    assert bench.sql("SELECT name, industry FROM stock_list ORDER BY symbol") == [("*ST新名", "银行"), ("退市", None)]
