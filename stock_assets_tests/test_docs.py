"""Every example in the manual, as it is written, on a part of the real market of 2026 and stand-ins for the vendors."""

import io
import json
import re
import runpy
import shlex
import shutil
import subprocess
from contextlib import closing, redirect_stdout
from datetime import datetime, time
from pathlib import Path

import click
import pytest
import time_machine
from click.testing import CliRunner

from stock_assets.analyzer.formula.library import Library
from stock_assets.cli import commands
from stock_assets.config.sections import validated
from stock_assets.config.settings import Settings
from stock_assets.market.clock import at, exchange_now
from stock_assets.server.services import end_processes
from stock_assets_tests.support.bench import WEEK, Bench
from stock_assets_tests.support.free_sources import FreeSources
from stock_assets_tests.support.market import real_market, synthetic_market
from stock_assets_tests.support.rig import hurried
from stock_assets_tests.support.services import free_port
from stock_assets_tests.support.vendors import FREE, QUICK, with_reports
from stock_assets_tests.support.years import INDEX, synthetic_years

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
REPOSITORY = Path(__file__).parents[1]
PAGES = {
    path.relative_to(REPOSITORY).as_posix(): path
    for path in (*sorted(REPOSITORY.glob("README*.md")), *sorted(REPOSITORY.glob("docs/**/*.md")))
}
# test_project.py installs the package and runs the demo, `make test` is this, and `extensions/` tests that page.
ELSEWHERE = ("make demo", "make test", "pip install .")
OF_EXTENSIONS = "docs/reference/extensions.md"
READY = {"up": ("The UI is at", "界面地址"), "worker": ("at once",), "web": ("The workbench is at", "工作台地址")}
EVENING = at(WEEK[-1], time(23))
BLOCK = re.compile(r'^```(?P<kind>\w*)(?: title="(?P<title>[^"]*)")?\n(?P<code>.*?)^```', re.S | re.M)
OUTPUT = ("Output", "输出")
OUTPUT_LINES = 12


def blocks(page, *languages):
    return [block for block in BLOCK.finditer(PAGES[page].read_text(encoding="utf-8")) if block["kind"] in languages]


@pytest.fixture(scope="module")
def user(tmp_path_factory, real_data):
    """A folder with `my-files`, a home made from them, and the market for the vendors."""
    bench = Bench(tmp_path_factory.mktemp("user"))
    folder = real_data / "tushare_by_day_2026"
    days = sorted(datetime.strptime(path.parent.name, "%Y%m%d").date() for path in folder.glob("*/daily.csv"))
    market = real_market(real_data, WEEK)
    market.listed = dict(sorted({*list(market.listed.items())[::100], ("600519.SH", market.listed["600519.SH"])}))
    market.delisted = []
    market.bars |= {symbol: synthetic_market(1).bars[symbol] for symbol in ("000001.SH", "510300.SH")}
    for path in (*(folder / f"{day:%Y%m%d}/daily.csv" for day in days), folder / "20260821/stock_basic.csv"):
        header, *rows = path.read_text(encoding="utf-8-sig").splitlines()
        own = (row for row in rows if row[:9] in market.listed)
        bench.write(f"my-files/{path.parent.name}/{path.name}", "\n".join((header, *own)))
    bench.import_(bench.folder / "my-files")
    bench.import_text("沪深300.csv", "变更日期,成份证券代码,变动方式", "2020-06-15,600519,调入")
    bench.refresh()
    return bench, with_reports(market)


def scripted_model(request):
    call = {"id": "1", "function": {"name": "sql", "arguments": '{"query": "FROM price_limits LIMIT 3"}'}}
    has_read = json.loads(request.body)["messages"][-1]["role"] == "tool"
    return json.dumps({"choices": [{"message": {"content": "好"} if has_read else {"tool_calls": [call]}}]}).encode()


def serves(bench, name, *arguments):
    clock = bench.folder / "clock"
    clock.write_text(str((EVENING - exchange_now()).total_seconds()))
    port = ("--port", free_port()) if name in ("up", "web") else ()
    with hurried(bench.home, clock, name, *arguments, *port, stderr=subprocess.PIPE) as process:
        try:
            assert any(each in line for line in process.stderr for each in READY[name])
        finally:
            process.terminate()
            process.communicate()
            end_processes(bench.home)


def fills_a_new_home(bench, words):
    with closing(FreeSources(synthetic_years(WEEK))) as free, time_machine.travel(EVENING):
        bench.configure(history_start=str(WEEK[0]), sources=free.entries(), indices=[INDEX])
        result = CliRunner().invoke(commands, ["--home", str(bench.home.path), *words], "y\n", catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)
    return result.stdout


def run_command(bench, words):
    if " ".join(words) in ELSEWHERE:
        return ""
    assert words[0] == "stock-assets"
    if words[1] == "setup":
        return fills_a_new_home(Bench(bench.folder / "new"), words[1:])
    if words[1] in READY:
        return serves(bench, *words[1:])
    with time_machine.travel(EVENING):
        result = CliRunner().invoke(commands, words[1:], "问\nexit\n", catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)
    return result.stdout


def run_python(bench, code):
    with time_machine.travel(EVENING), redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(bench.write("example.py", code), {"store": bench.connect()})
    return printed.getvalue()


def follow(bench, block, is_guide):
    """Does what a reader would do with a block, and returns what its last step printed."""
    kind = block["kind"]
    title = block["title"]
    code = block["code"]
    if title == "Formulas":
        for formula in code.splitlines():
            Library().node(formula)
    elif title:
        bench.write(f"home/{title}" if title.startswith("extensions/") else title, code)
    elif kind == "python":
        return run_python(bench, code)
    elif kind == "sh":
        return [run_command(bench, shlex.split(line, comments=True)) for line in code.splitlines()][-1]
    elif kind == "json" and is_guide:
        # An alert would go to a real service, and the vendors here have only one week.
        bench.configure(**{key: v for key, v in json.loads(code).items() if key not in ("alerts", "history_start")})
    return None


def shortened(printed):
    lines = printed.rstrip().splitlines()
    return "\n".join(lines[:OUTPUT_LINES] + (["..."] if len(lines) > OUTPUT_LINES else [])) + "\n"


def shape_of(output):
    """Leaves the words of the first line, such as a table's headings. A figure's last digit may differ by machine."""
    return re.sub(r"[\d\s]+", " ", output.splitlines()[0])


@pytest.fixture
def reader(user, tmp_path, stand_in, monkeypatch):
    made, market = user
    bench = Bench(tmp_path)
    shutil.copytree(made.folder, tmp_path, dirs_exist_ok=True)
    sources = {name: {"base_url": stand_in(vendor(market)).url, **QUICK} for name, vendor in FREE.items()}
    model = {"base_url": stand_in(scripted_model).url, "model": "scripted"}
    bench.configure(history_start=str(WEEK[0]), sources=sources, indices=["000001.SH"], assistant=model)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STOCK_ASSETS_HOME", str(bench.home.path))
    # `autostart` must not reach the real session.
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return bench


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python") and page != OF_EXTENSIONS])
@pytest.mark.slow
def test_the_examples_of_a_page_run_and_print_what_it_shows(page, reader, monkeypatch, request):
    if "zh" in page:
        monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    if page.endswith("team.md"):
        database = request.getfixturevalue("postgres_server")
        broker = request.getfixturevalue("redis_server")
        reader.configure(postgres={"url": database.new_database()}, workers={"broker_url": broker.url})
    printed = None
    outputs = []
    for block in blocks(page, "sh", "python", "json", "text"):
        if block["title"] in OUTPUT:
            outputs.append((block, shortened(printed)))
        else:
            printed = follow(reader, block, "guides" in page)
    if request.config.getoption("rewrite_outputs"):
        text = PAGES[page].read_text(encoding="utf-8")
        for block, output in reversed(outputs):
            text = text[: block.start("code")] + output + text[block.end("code") :]
        PAGES[page].write_text(text, encoding="utf-8")
    else:
        assert [shape_of(block["code"]) for block, _ in outputs] == [shape_of(output) for _, output in outputs]


@pytest.mark.slow
def test_the_notebook_runs(reader):
    cells = json.loads((REPOSITORY / "docs/first-study.ipynb").read_bytes())["cells"]
    assert "reversal.html" in run_python(
        reader, "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
    )


def test_each_guide_is_in_both_languages():
    docs = REPOSITORY / "docs"
    english = {
        path.relative_to(docs)
        for path in docs.rglob("*.md")
        if path.relative_to(docs).parts[0] not in ("zh", "reference")
    }
    assert english == {path.relative_to(docs / "zh") for path in docs.glob("zh/**/*.md")}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "json")])
def test_the_settings_of_a_page_are_valid(page, tmp_path):
    for number, block in enumerate(blocks(page, "json")):
        keys = json.loads(block["code"])
        if "mcpServers" in keys:
            assert keys["mcpServers"]["stock-assets"]["args"][0] in commands.commands
        elif "postgres" in keys or keys.get("extensions") == ["mine"] or "my_vendor" in keys.get("sources", ()):
            validated(Settings, keys | {"history_start": "2026-01-05"})
        else:
            Bench(
                tmp_path / str(number), **{"sources": {name: {} for name in ("ig50", *FREE)}} | keys
            ).opened.check_config()


@pytest.mark.parametrize("page", PAGES)
def test_the_links_and_the_commands_named_in_a_page_exist(page):
    text = PAGES[page].read_text(encoding="utf-8")
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings), (target, anchor)
    for name, rest in re.findall(r"`(?:stock-assets )?([a-z-]+)( [^`]*--[^`]*)`", text):
        command = commands.commands.get(name)
        if command:
            flags = {
                flag
                for each in command.get_params(click.Context(command, **commands.context_settings))
                for flag in (*each.opts, *each.secondary_opts)
            }
            assert set(re.findall(r"--[a-z-]+", rest)) <= flags, (name, rest)
