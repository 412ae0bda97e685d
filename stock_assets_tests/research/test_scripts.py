"""A script's file, its process and its result."""

import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets import StockAssetsError
from stock_assets.analyzer.trading.scripts.requirements import require_offered
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.research.scripts import read_script
from stock_assets.storage.results.results import of_kinds
from stock_assets_tests.support.bench import FOR_STUDIES, flat_bar, python
from stock_assets_tests.support.messages import has_message, message_with
from stock_assets_tests.support.scripts import run_script, write_script
from stock_assets_tests.support.trading import DAYS, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A = "600000.SH"
BUYING = """
def initialize(context):
    g.shares = 100  # 股数
    run_monthly(lambda context: order("600000.XSHG", g.shares), 1)
"""
ENDLESS = "def initialize(context):\n    while True:\n        pass\n"


@pytest.fixture
def rising(bench):
    listed(bench, A)
    bench.import_bars(*bars(A, 10, 10, 10.5, 11))
    bench.refresh(*FOR_STUDIES)
    return bench


def test_a_sweep_sets_parameters(rising):
    result = run_script(rising, BUYING, cash=10_000, sweep={"shares": [100, 500]})
    # Each share gains 1, and pays a transfer fee of 0.0001.
    assert sorted(result["sweep"].total_return_pct.round(4)) == [0.9999, 4.9995]


def test_a_result_keeps_the_text_so_that_it_is_rerun_and_impact_reaches_it(rising):
    saved = rising.cli("backtest", write_script(rising, BUYING), "--set", "shares=200", "--no-details")
    assert saved.exit_code == 0, saved.output
    identity = of_kinds(rising.store, "backtest")[0].id
    (rising.folder / "strategy.py").unlink()
    assert rising.cli("rerun", identity).exit_code == 0
    rising.import_bars(flat_bar(A, DAYS[3], 10.8, 10.5))
    corrected = rising.version
    rising.refresh(*FOR_STUDIES)
    assert identity in rising.cli("impact", corrected).output


def test_a_scripts_own_error_has_its_line_and_the_simulated_day(rising):
    text = "def handle_data(context, data):\n    1 / (context.current_dt.day - 12)\n"
    with pytest.raises(StockAssetsError, match="line 2, at 2026-08-12 09:30: ZeroDivisionError"):
        run_script(rising, text)


def test_all_that_is_lacking_is_named_before_the_run_unless_no_hook_reaches_it():
    text = """
def initialize(context):
    get_ticks("600000.XSHG")
    query(valuation.market_caps)

def unused():
    get_dominant_future("IF")
"""
    with pytest.raises(StockAssetsError) as raised:
        require_offered(Script("mine.py", text))
    first, _, second, _ = str(raised.value).split("\n")
    assert first.startswith("mine.py, line 3: `get_ticks`")
    assert "`get_current_data`" in first
    assert second.startswith("mine.py, line 4: `valuation.market_caps`")
    assert "`valuation.market_cap`" in second


@given(st.text("print ()'\"\n\t:;,x1#\\\0", max_size=30))
def test_any_text_is_parsed_or_refused_clearly(text):
    try:
        Script("mine.py", text).parse()
    except StockAssetsError as error:
        assert has_message(str(error), "It is not Python")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_file_as_windows_saves_it_or_a_browser_copies_it_reads_the_same(bench, encoding):
    indent = "    " if encoding == "gbk" else "\xa0" * 4
    path = bench.write("策略.py", BUYING.replace("\n", "\r\n").replace("    ", indent).encode(encoding))
    assert read_script(bench.home, str(path)).text == BUYING


@pytest.mark.parametrize(
    ("limit", "setting"), [({"max_minutes": 0.03}, "scripts.max_minutes"), ({"max_memory_mb": 100}, "max_memory_mb")]
)
def test_a_run_is_stopped_at_its_limits(rising, limit, setting):
    rising.configure(scripts=limit)
    with pytest.raises(StockAssetsError, match=setting):
        run_script(rising, ENDLESS)


def test_a_script_does_not_outlive_a_study_that_is_cancelled(rising):
    code = "import sys, stock_assets; stock_assets.connect(sys.argv[1]).backtest(sys.argv[2])"
    started = rising.folder / "started"
    text = f"open({str(started)!r}, 'w').close()\n{ENDLESS}"
    with python(code, rising.home.path, write_script(rising, text)) as study:
        while not started.exists() and study.poll() is None:
            time.sleep(0.1)
        (worker,) = psutil.Process(study.pid).children()
        study.kill()
    for _ in range(100):
        if not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.1)
    worker.kill()
    pytest.fail("The script still ran")


def test_the_options_of_formulas_do_not_apply_to_a_script(rising):
    with pytest.raises(StockAssetsError, match=message_with("a script is the whole strategy")):
        run_script(rising, BUYING, top=5)
