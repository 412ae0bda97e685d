"""An extension's sources, rules and fields, as docs/reference/extensions.md shows them. The rows are synthetic."""

import re
from pathlib import Path

import pytest

from stock_assets import StockAssetsError
from stock_assets.extensions import loading
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, csv_bar

PAGE = (Path(__file__).parents[2] / "docs/reference/extensions.md").read_text(encoding="utf-8")
(SCORES,) = re.findall(r"```python\n(.*?)```", PAGE, re.S)
FEED = """
import pandas as pd
import stock_assets as sa

def feed(first, last, settings):
    {body}

EXTENSION = sa.Extension(sources=[sa.Source("my_vendor", {{"{table}": feed}}{options})], {more})
"""


def extend(bench, code, **entry):
    bench.write("home/extensions/mine.py", code)
    bench.configure(extensions=["mine"], sources=bench.config["sources"] | {"my_vendor": entry})


@pytest.fixture
def scored(bench):
    rows = [f"{symbol[:6]},{day:%Y%m%d},{place}" for day in WEEK for place, symbol in enumerate(STOCKS)]
    path = bench.write("scores.csv", "\n".join(["symbol,trade_date,score", *rows, "000651,20260821,101"]))
    extend(bench, SCORES, path=str(path))
    bench.configure(gate={"max_rejected_pct": 10})
    return bench


def test_the_manuals_source_is_collected_cleaned_and_read_by_a_formula(scored):
    scored.import_bars(*(csv_bar(symbol, day) for symbol in STOCKS for day in WEEK))
    scored.collect(WEEK[3:], ["my_scores"])
    scored.refresh(*FOR_STUDIES)
    assert scored.sql("SELECT count(*), sum(score), min(source) FROM my_scores") == [(40, 380, "my_vendor")]
    assert scored.sql("SELECT dataset, symbol, reasons FROM quarantine") == [("my_scores", "000651.SZ", "in_range")]
    assert list(scored.connect().screen("my_score >= 18", date=WEEK[-1])["hits"]["symbol"]) == STOCKS[18:]


def test_its_table_has_assets_checks_and_a_schedule(scored, dagster):
    assert dagster.run("daily_my_scores", WEEK[-1]).success
    assert dagster.colours("clean/my_scores")[-1] == "green"
    assert "000651.SZ" in dagster.checks("in_range", "clean/my_scores")[str(WEEK[-1])].description
    (schedule,) = (each for each in dagster.definitions.schedules if each.job_name == "daily_my_scores")
    assert schedule.cron_schedule.startswith("0 16 ")


def test_a_source_fills_a_built_in_table_whose_rows_outlive_it(bench):
    bar = "dict(open=10, high=11, low=9, close=10.5, volume=1000, amount=10000.0)"
    body = f"return pd.DataFrame([dict(symbol=s, trade_date=last, **{bar}) for s in {STOCKS}])"
    bench.write_market(days=WEEK[:1])
    extend(bench, FEED.format(body=body, table="kline", options="", more=""))
    bench.collect(WEEK[-1:])
    stored = "SELECT count(*), min(close), min(source) FROM kline"
    assert bench.sql(stored) == [(20, 10.5, "my_vendor")]
    bench.configure(extensions=[], sources={})
    assert bench.cli("replay", "--from", WEEK[-1], "--to", WEEK[-1]).exit_code == 0
    assert bench.sql(stored) == [(20, 10.5, "my_vendor")]


def test_a_value_for_the_whole_market_is_a_field_of_every_stock(bench):
    more = """datasets=[sa.Dataset("my_mood", "", [sa.Column("order", "BOOLEAN"), sa.Column("pre_close", "DOUBLE")],
    key=["trade_date"])], fields=[sa.Field("MY_CALM", "my_mood", "order")]"""
    body = "return pd.DataFrame({'trade_date': ['2026-08-19', '2026-08-21'], 'order': [False, True], 'pre_close': 1})"
    extend(bench, FEED.format(body=body, table="my_mood", options=", has_empty_days=True", more=more))
    bench.import_bars(*(csv_bar(symbol, day) for symbol in STOCKS[:2] for day in WEEK))
    bench.collect(WEEK[2:], ["my_mood"])
    bench.refresh(*FOR_STUDIES)
    assert [bench.verdict(day, "my_mood").state for day in WEEK[2:]] == ["published", "empty", "published"]
    assert [len(bench.connect().screen("MY_CALM", date=day)["hits"]) for day in WEEK[2::2]] == [0, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise OSError('/x?token=' + settings['token'])", r"line 6 of .*mine.py: OSError: /x\?token=<token>"),
        ("return None", "returned NoneType"),
        ("return pd.DataFrame({'code': ['600000']})", "no column `symbol`"),
    ],
)
def test_a_failure_is_told_without_the_secret(bench, caplog, body, message):
    bench.write_market(days=WEEK[:1])
    extend(bench, FEED.format(body=body, table="zjlrqs", options=", settings=['token']", more=""), token="s3cr3t")
    bench.collect(WEEK[-1:], ["zjlrqs"])
    told = str(bench.sql("FROM verdicts")) + caplog.text
    assert re.search(message, told)
    assert "s3cr3t" not in told


def test_config_json_can_still_change_an_extensions_rule(scored):
    scored.configure(rules={"my_scores": [{"name": "in_range", "action": "warn"}]})
    scored.collect(WEEK[-1:], ["my_scores"])
    assert scored.sql("SELECT max(score) FROM my_scores") == [(101,)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"extensions": ["mine.py"]}, 'write "mine"'),
        ({"extensions": ["../mine"]}, "not a module's name"),
        ({"sources": {"my_vendor": {}}}, "needs the key `path`"),
        ({"factors": {"twice": "2 * MY_SCORE"}}, "A stored factor cannot read MY_SCORE"),
    ],
)
def test_a_bad_setting_is_named(scored, keys, message):
    scored.configure(**keys)
    with pytest.raises(StockAssetsError, match=message):
        scored.opened.check_config()


def test_an_installed_package_needs_no_setting(bench, monkeypatch):
    bench.write("site/scores_plugin.py", SCORES)
    bench.write("site/scores-1.dist-info/METADATA", "Name: scores\nVersion: 1\n")
    bench.write("site/scores-1.dist-info/entry_points.txt", "[stock_assets.extensions]\nscores = scores_plugin\n")
    monkeypatch.syspath_prepend(bench.folder / "site")
    monkeypatch.setattr(loading, "_installed", loading._installed.__wrapped__)
    assert "my_scores" in bench.opened.store.tables
