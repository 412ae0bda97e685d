"""The SDK's own client, and the command in another process."""

import json
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from stock_assets.assistant.tool_process import call
from stock_assets.assistant.worker import answer
from stock_assets.pipeline.data_requests import open_requests
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar

DAY = "trade_date = '2026-08-21'"
# Each question, as a call, and as SQL for the values of some of the answer's columns.
QUESTIONS = {
    "贵州茅台的代码?": (
        "find_stock",
        {"text": "茅台"},
        "SELECT symbol, name FROM stock_list WHERE symbol = '600519.SH'",
    ),
    "Who is 000002?": (
        "find_stock",
        {"text": "000002"},
        "SELECT symbol, name FROM stock_list WHERE symbol = '000002.SZ'",
    ),
    "How did 600519 trade that week?": (
        "bars",
        {"symbol": "600519", "start": "2026-08-17"},
        "FROM kline WHERE symbol = '600519.SH' AND trade_date >= '2026-08-17' ORDER BY trade_date DESC",
    ),
    "And 300750, adjusted?": (
        "bars",
        {"symbol": "sz300750", "adjust": "qfq"},
        "SELECT trade_date, close FROM kline_qfq WHERE symbol = '300750.SZ' ORDER BY 1 DESC",
    ),
    "今天涨停的股票有哪些?": (
        "screen",
        {"formula": "LIMIT_UP"},
        f"SELECT symbol FROM price_limits WHERE closed_at = 'up' AND {DAY} ORDER BY 1",
    ),
    "Which traded over 10 billion?": (
        "screen",
        {"formula": "AMOUNT > 100亿", "date": "2026-08-20"},
        "SELECT symbol, close FROM kline WHERE amount > 1e10 AND trade_date = '2026-08-20' ORDER BY 1",
    ),
    "How many days of bars are there?": (
        "status",
        {},
        "SELECT 'kline' AS dataset, count(*) AS rows, max(trade_date) AS last_day FROM kline",
    ),
    **{
        question: ("sql", {"query": query}, query)
        for question, query in {
            "涨跌家数?": f"SELECT advancers, decliners, limit_up, limit_down, amount FROM daily_summary WHERE {DAY}",
            "Who rose most?": f"SELECT symbol, return_pct FROM basic_stats WHERE {DAY} ORDER BY 2 DESC, 1 LIMIT 5",
            "最长连板?": f"SELECT symbol, limit_streak FROM basic_stats WHERE {DAY} AND limit_streak > 2 ORDER BY 1",
            "Moutai's MACD?": f"SELECT macd_dif, macd_dea, ma5 FROM technical WHERE {DAY} AND symbol = '600519.SH'",
            "Volume by board?": f"SELECT board, sum(volume) AS v FROM kline JOIN stock_list USING (symbol) WHERE {DAY} "
            "GROUP BY 1 ORDER BY 1",
        }.items()
    },
}


def converse(bench, calls):
    async def main():
        arguments = ["-m", "stock_assets", "--home", str(bench.home.path), "mcp"]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*each) for each in calls]

    return anyio.run(main)


@pytest.mark.slow
def test_a_dozen_real_questions(bench, real_data):
    folder = real_data / "tushare_by_day_2026"
    bench.import_(
        *folder.glob("202608*/daily.csv"), *(folder / f"20260821/{n}.csv" for n in ("stock_basic", "stk_limit"))
    )
    bench.refresh()
    others = [
        ("evaluate_factor", {"formula": "reversal_5", "horizons": [1]}),
        ("backtest", {"rank": "reversal_5", "top": 10}),
        ("describe_tables", {"table": "kline"}),
        ("sql", {"query": "SELECT volume, amount FROM kline"}),
        ("sql", {"query": "DELETE FROM kline"}),
        ("sql", {"query": f"FROM read_text('{bench.home.config}')"}),
    ]
    tools, results = converse(bench, [each[:2] for each in QUESTIONS.values()] + others)
    assert len(tools) == 9
    assert all(tool.annotations.read_only_hint for tool in tools)
    for (question, (name, _, query)), result in zip(QUESTIONS.items(), results, strict=False):
        found = json.loads(result.content[0].text)
        expected = json.loads(bench.cli("sql", query, "--format", "json").stdout)
        rows = [{c: dict(zip(found["columns"], row, strict=True))[c] for c in expected[0]} for row in found["rows"]]
        assert rows == expected or (name == "status" and expected[0] in rows), question
        assert (found["version"], found["cut_short"]) == (bench.version, None)

    factor, backtest, described, long = (result.structured_content for result in results[12:16])
    assert not bench.sql("FROM results")
    with pytest.warns():
        assert factor["summary"] == bench.connect().factor("reversal_5", horizons=[1]).summary
        assert backtest["summary"] == bench.connect().backtest("reversal_5", top=10).summary
    assert ["volume", "BIGINT", "shares", "Volume traded"] in described["rows"]
    assert len(long["rows"]) == 200
    assert "more rows" in long["cut_short"]
    assert long["units"]["amount"] == "CNY"
    assert [
        (r.is_error, word in r.content[0].text) for r, word in zip(results[16:], ("read-only", "no files"), strict=True)
    ] == [(True, True)] * 2


def test_sql_reaches_nothing_but_the_tables(bench):
    bench.import_bars(csv_bar())
    outside = bench.write("private.csv", "secret\nhush\n")
    made = bench.folder / "made"
    for query in (
        f"FROM '{outside}'",
        f"FROM read_csv('{outside}')",
        f"SELECT (SELECT content FROM read_text('{bench.home.path}/data/../config.json'))",
        f"FROM query($$FROM '{outside}'$$)",
        f"FROM glob('{bench.folder}/*')",
        f"DESCRIBE '{outside}'",
        f"COPY kline TO '{made}'",
        f"WITH x AS (COPY kline TO '{made}') SELECT 1",
        f"FROM enable_logging(storage = 'file', storage_path = '{made}')",
        f"ATTACH '{made}'",
        "CREATE TABLE t AS SELECT 1",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
        "SELECT " + "1, " * 9000 + "1",
    ):
        refused = answer(bench.home, "sql", {"query": query})
        assert list(refused) == ["error"], query
        assert "hush" not in refused["error"], query
        assert not made.exists(), query
    assert answer(bench.home, "sql", {"query": "WITH b AS (FROM kline) SELECT close FROM b, range(1)"})["rows"] == [
        (10,)
    ]
    assert "characters" in answer(bench.home, "sql", {"query": "SELECT repeat('x', 200000)"})["cut_short"]


@pytest.mark.parametrize(
    ("query", "seconds", "message"),
    [
        ("SELECT sum(hash(range)) FROM range(1000000000000)", 2, "limit of 2 seconds"),
        ("SELECT length(list(range)) FROM range(1000000000)", 60, "limit of 100 MB"),
        ("SELECT length(repeat('x', 2000000000))", 60, "limit of 100 MB"),
    ],
)
@pytest.mark.slow
def test_a_runaway_query_is_stopped(bench, query, seconds, message):
    bench.configure(assistant={"sql_seconds": seconds, "sql_memory_mb": 100})
    assert message in call(bench.home, bench.opened.settings.assistant, "sql", {"query": query})["error"]


def test_collection_is_requested_only_if_allowed(bench):
    bench.write_market()
    days = {"start": str(WEEK[0]), "end": str(WEEK[1])}
    assert "no tool" in answer(bench.home, "request_bars", days)["error"]
    assert not open_requests(bench.store.journal)
    bench.configure(assistant={"allow_collection": True})
    assert (
        answer(bench.home, "request_bars", days)["rows"]
        == [[day] for day in open_requests(bench.store.journal)[0].days]
        == [[WEEK[0]], [WEEK[1]]]
    )


def test_impact_is_told_and_not_saved(bench):
    bench.configure(screens={"dear": "C > 10.2"})
    bench.import_bars(csv_bar())
    bench.import_bars(csv_bar(close=10.4))
    assert answer(bench.home, "impact", {"version": bench.version})["rows"] == [
        ["dear", None, WEEK[4], STOCKS[0], None, "entered"]
    ]
    assert not bench.sql("FROM results")
