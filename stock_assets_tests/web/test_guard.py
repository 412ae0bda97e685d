"""What must not reach a browser's history or the wire, and what must not hang or pile up."""

import html
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pyarrow as pa
import pytest

from stock_assets.analyzer.engine import machine
from stock_assets.web import application, guard
from stock_assets.web.certificate import fingerprint, own_certificate
from stock_assets.web.server import serving_workbench
from stock_assets.web.views import security
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, csv_bar
from stock_assets_tests.support.formulas import evaluate
from stock_assets_tests.support.services import free_port
from stock_assets_tests.support.workbench import finished, served

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
PASSWORD = "correct horse"


@pytest.fixture
def week(bench):
    bench.import_bars(*(csv_bar(symbol, day) for symbol in STOCKS[:3] for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    return bench


def links_of(response):
    return [html.unescape(link) for link in re.findall(r'href="([^"]*)"', response.text)]


@pytest.mark.parametrize("change", [{}, {"date": "2026-08-24"}, {"top": "none"}])
def test_pasted_holdings_come_back_in_the_form_and_are_in_no_link(week, change):
    form = {"rank": "C", "date": str(WEEK[-1]), "holdings": "symbol,shares\n600001,7700"} | change
    with served(week) as web:
        page = finished(web, web.post("/research/orders", data=form))
        assert not [link for link in links_of(page) if "7700" in link]
        if "top" not in change:
            (back,) = (link for link in links_of(page) if link.startswith("/research/orders?"))
            page = web.get(back)
        assert re.search(r"<textarea[^>]*holdings[^>]*>[^<]*7700", page.text)


def test_a_password_counts_at_once_and_only_in_a_form(bench):
    with served(bench) as web:
        assert web.get("/data").status_code == 200
        bench.configure(web={"password": PASSWORD})
        assert web.get("/data").status_code == 401
        assert web.get("/login", params={"password": PASSWORD}).status_code == 401
        assert web.post("/login", data={"password": PASSWORD}).status_code == 200
        bench.configure(web={"password": "another horse"})
        assert web.get("/data").status_code == 401
        bench.home.config.write_text("{half edited")
        assert web.get("/data").status_code == 401


@pytest.mark.parametrize("is_given", [False, True])
def test_other_machines_are_served_over_tls_and_never_without_a_password(bench, monkeypatch, is_given):
    # The test listens on loopback all the same.
    monkeypatch.setattr(guard.WebSettings, "is_local", False)
    certificate = own_certificate(bench.home, "127.0.0.1")
    given = {"certificate": str(certificate := certificate.rename(bench.folder / "given.pem"))} if is_given else {}
    bench.configure(web={"password": PASSWORD, **given})
    port = free_port()
    said = []
    url = f"https://127.0.0.1:{port}"
    with (
        serving_workbench(bench.home, bench.opened.settings.web, port, None, said.append),
        httpx.Client(verify=ssl.create_default_context(cafile=certificate), trust_env=False) as web,
    ):
        signed_in = web.post(f"{url}/login", data={"password": PASSWORD}, headers={"Origin": url})
        assert "Secure" in signed_in.headers["set-cookie"]
        assert web.get(f"{url}/data").status_code == 200
        bench.configure(web={})
        web.cookies.clear()
        assert web.get(f"{url}/data").status_code == 401
        with pytest.raises(httpx.TransportError):
            web.get(f"http://127.0.0.1:{port}/data")
    assert url in said[-1]
    assert (fingerprint(certificate) in said[0]) != is_given


def test_a_program_that_an_extension_starts_cannot_hang_a_job(week):
    program = "import sys; print('not JSON'); sys.stdin.read()"
    starting = (
        f"import subprocess, sys\nif 'worker' in sys.argv[0]:\n    subprocess.run([sys.executable, '-c', {program!r}])"
    )
    week.write("home/extensions/noisy.py", starting)
    week.configure(extensions=["noisy"])
    with served(week) as web:
        page = finished(web, web.post("/research/screen", data={"formula": "C > 1"}))
    assert page.url.path.startswith("/results/")


def test_charts_that_load_the_market_take_turns_in_one_thread(week, monkeypatch):
    threads = set()
    draw = security.security_page

    def noting(*arguments):
        threads.add(threading.get_ident())
        return draw(*arguments)

    monkeypatch.setattr(security, "security_page", noting)
    with served(week) as web, ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: web.get("/security/600000.SH?formula=RANK(C)"), range(6)))
    assert [page.status_code for page in pages] == [200] * 6
    assert len(threads) == 1


def test_a_download_is_written_a_few_rows_at_a_time(monkeypatch):
    monkeypatch.setattr(application, "CELLS_AT_ONCE", 4)
    pieces = list(application._in_pieces(pa.table({"a": [1, 2, 3], "b": [4, 5, 6]})))
    assert pieces == ["\ufeffa,b\n1,4\n2,5\n", "3,6\n"]


def test_a_kernel_is_loaded_by_the_calling_thread_which_ctrl_c_reaches(monkeypatch):
    threads = []
    run = machine.run
    monkeypatch.setattr(machine, "run", lambda *arguments: (threads.append(threading.get_ident()), run(*arguments)))
    evaluate("MA(C, 2)", CLOSE=[1, 2, 3])
    assert threads[0] == threading.get_ident()
