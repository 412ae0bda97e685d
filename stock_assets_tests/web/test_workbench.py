"""The workbench over HTTP, on a few synthetic bars."""

import html
import json
import re
import time
from datetime import date

import httpx
import pytest

from stock_assets.reports.pages import page_url
from stock_assets.web import jobs
from stock_assets.web.server import serving_workbench
from stock_assets_tests.assistant.test_ask import QUERY, says
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar
from stock_assets_tests.support.workbench import finished, served, text_of

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def week(bench):
    bench.import_bars(*(csv_bar(s, day, 10 + n / 100) for n, s in enumerate(STOCKS) for day in WEEK))
    names = (f"{STOCKS[0]},浦发银行,19991110", f"{STOCKS[1]},=1+1,20200102", f"{STOCKS[-1]},{MARKUP},20200102")
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", *names)
    bench.refresh()
    return bench


def test_an_empty_home_says_how_to_fill_it_and_a_taken_port_stops_nothing(bench):
    with served(bench) as web:
        assert "stock-assets setup" in text_of(web.get("/"))
        assert [web.get(path).status_code for path in ("/data", "/data/kline", "/results", "/research")] == [200] * 4
        assert "The store has no bars" in text_of(web.get("/security/600519.SH"))
        said = []
        with serving_workbench(bench.home, bench.opened.settings.web, web.base_url.port, None, said.append):
            assert "Set `report_port`" in said[0]


def test_the_links_in_dagster_open_and_names_stay_text(week):
    saved = week.connect().screen(f"C > 10.1 {{{MARKUP}}}")
    with served(week) as web:
        overview, result = (page_url(week.home, week.opened.settings, each, WEEK[1]) for each in ("overview", saved.id))
        paths = [httpx.URL(overview).raw_path.decode(), f"/security/600019.SH?date={WEEK[1]}", httpx.URL(result).path]
        opened = list(map(web.get, paths))
        assert [each.url.path for each in opened] == ["/", "/security/600019.SH", f"/results/{saved.id}"]
        assert "A shares on 2026-08-18" in text_of(opened[0])
        assert opened[1].url.params["date"] == "2026-08-18"
        for page in (*opened, web.get("/results"), web.get("/search", params={"q": MARKUP + "?"})):
            assert MARKUP in text_of(page)
            assert "<img" not in page.text
        for typed in ("浦发银行", "pfyh", "600000", "sh600000"):
            assert web.get("/search", params={"q": typed}).url.path == "/security/600000.SH"
        assert "The market was closed on 2026-08-22" in text_of(web.get("/?date=2026-08-22"))
        rows = web.get("/?download=all-stocks-by-return&language=zh").content.decode("utf-8-sig").splitlines()
        assert len(rows) == 21
        assert rows[0].startswith("symbol,name,close")
        assert "600001.SH,'=1+1,10.01" in rows[-2]
        assert "上涨" in text_of(web.get("/"))


def test_another_sites_page_can_neither_read_nor_delete(week):
    saved = week.connect().screen("C > 10")
    with served(week) as web:
        assert web.get("/", headers={"Host": "example.org"}).status_code == 403
        assert web.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}).status_code == 403
        assert web.get("/", headers={"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}).status_code == 200
        for origin in ("http://example.org", "null", "http://127.0.0.1:3000"):
            assert web.post("/results/delete", data={"id": saved.id}, headers={"Origin": origin}).status_code == 403
        web.get("/results/delete", params={"id": saved.id})
        assert saved.id in web.get("/results").text
        assert web.post("/formula/check", data={"text": "C" * 1_100_000}).status_code == 413
        assert saved.id not in web.post("/results/delete", data={"id": saved.id}).text


def test_listening_elsewhere_needs_a_password_and_guesses_are_limited(bench):
    assert "needs `web.password`" in bench.cli("web", "--host", "0.0.0.0").stderr
    bench.configure(web={"password": "correct horse"})
    with served(bench) as web:
        assert web.get("/data").status_code == web.post("/results/delete").status_code == 401
        assert web.post("/login", data={"password": "correct horse"}).status_code == 200
        assert web.get("/data").status_code == 200
        web.cookies.clear()
        assert {web.post("/login", data={"password": f"guess {n}"}).status_code for n in range(5)} == {401}
        assert "too many wrong passwords" in web.post("/login", data={"password": "correct horse"}).text


def test_a_slip_is_told_at_once_and_a_study_can_be_named(week):
    with served(week) as web:
        assert "Did you mean CLOSE?" in web.post("/formula/check", data={"text": "CLOES > 1"}).json()["error"]
        assert "Did you mean CLOSE?" in text_of(web.post("/research/screen", data={"formula": "CLOES > 1"}))
        form = {"formula": "C > 10.1", "date": "2026-08-18", "save": "1", "name": "dear"}
        assert "asset screens/dear" in text_of(web.post("/research/screen", data=form))
        assert json.loads(week.home.config.read_bytes())["screens"] == {"dear": {"formula": "C > 10.1"}}
        assert "already has dear under screens" in text_of(web.post("/research/screen", data=form))
        result = finished(web, web.post("/research/screen", data={"formula": "dear", "date": "2026-08-18"}))
        assert "Hits of the screen dear" in text_of(web.get("/?date=2026-08-18"))
        again = finished(web, web.post(f"{result.url.path}/rerun"))
    first, second = (week.connect().result(each.url.path.split("/")[-1]) for each in (result, again))
    assert (first.summary["hits"], str(first.summary["day"]), str(second.summary["day"])) == (
        9,
        "2026-08-18",
        "2026-08-21",
    )


def test_a_correction_and_a_held_day_are_shown_with_their_reasons(week):
    week.import_bars(csv_bar(STOCKS[0], WEEK[1], 10.3))
    corrected = week.store.catalog.stamp(["kline"], week.version).version
    week.import_bars(*(csv_bar(symbol, date(2026, 8, 14), high=9.99) for symbol in STOCKS))
    with served(week) as web:
        assert f"/versions/{corrected}" in web.get("/data").text
        assert "close 10.0 10.3" in text_of(web.get(f"/versions/{corrected}"))
        assert "Earlier value" in text_of(web.get("/explain/600000.SH/2026-08-18"))
        coverage = web.get("/data/kline")
        assert "Open and close lie between low and high" in text_of(coverage)
        assert "20 of 20 rows" in text_of(coverage)
        assert "http://127.0.0.1:3000/assets/clean/kline" in coverage.text
        assert "analyses are stale" in text_of(web.get("/?date=2026-08-18"))


def test_a_long_job_blocks_no_page_and_can_be_cancelled(week, stand_in, monkeypatch):
    replies = iter((says(None, ("sql", json.dumps({"query": QUERY}))), says("Done.")))
    model = stand_in(lambda request: time.sleep(5) if b"slow" in request.body else next(replies))
    week.configure(assistant={"base_url": f"{model.url}/v1/", "model": "m"})
    with served(week) as web:
        waiting = web.post("/ask", data={"question": "slow"})
        assert "Running (1)" in text_of(web.get("/"))
        monkeypatch.setattr(jobs, "MOST_WAITING", 1)
        assert "already 1 studies waiting" in text_of(web.post("/ask", data={"question": "more"}))
        assert "It was cancelled" in text_of(web.post(f"{waiting.url.path}/cancel"))
        answer = text_of(finished(web, web.post("/ask", data={"question": "closes?"})))
        assert "Done." in answer
        assert "Rows of query 1" in answer


def test_the_ways_back_to_the_form_keep_the_holdings(week):
    def linked_form(page):
        return web.get(html.unescape(re.search(r'href="(/research/orders\?[^"]*(job|result)=[^"]+)"', page.text)[1]))

    def submitted(form, **changes):
        typed = {name: value for name, value in form.url.params.items() if name not in ("job", "result")}
        typed["holdings"] = html.unescape(re.search(r'(?s)name="holdings".*?>(.*?)</textarea>', form.text)[1])
        typed["cash"] = re.search(r'name="cash"[^>]* value="([^"]*)"', form.text)[1]
        return finished(web, web.post("/research/orders", data=typed | changes))

    pasted = f"证券代码\t证券数量\t成本价\t买入日期\n{STOCKS[0][:6]}\t300\t9.5\t20260817\n"
    options = {"rank": "C", "top": "2", "cash": "1000000", "holdings": pasted, "date": "2026-08-24"}
    with served(week) as web:
        failed = finished(web, web.post("/research/orders", data=options))
        assert "To decide on an earlier day" in text_of(failed)
        first = submitted(linked_form(failed), date="2026-08-21")
        assert STOCKS[0] in linked_form(first).text
        second = submitted(linked_form(first), rebalance="true")
    first, second = (week.connect().result(each.url.path.split("/")[-1]) for each in (first, second))
    assert first["given_holdings"].equals(second["given_holdings"])
    assert first.summary["equity"] == second.summary["equity"] == 1_003_000
    assert second["orders"].query("side == 'sell'")[["symbol", "shares"]].values.tolist() == [[STOCKS[0], 300]]
