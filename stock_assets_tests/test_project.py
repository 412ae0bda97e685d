import json
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from stock_assets.cli.reference import reference
from stock_assets.reports.dictionary import dictionary
from stock_assets_tests.support import manual

REPOSITORY = Path(__file__).parents[1]


@pytest.mark.parametrize(("name", "written"), [("data-dictionary.md", dictionary), ("commands.md", reference)])
def test_a_generated_page_is_current(name, written):
    assert (REPOSITORY / "docs/reference" / name).read_text(encoding="utf-8") == written(), "Run `make docs`."


@pytest.mark.slow
def test_the_manual_builds_into_a_site_whose_search_finds_both_languages(tmp_path):
    """The build is strict, so a dead link fails it."""
    shutil.copytree(REPOSITORY / "docs", tmp_path / "docs")
    contents = Path(shutil.copy(REPOSITORY / "mkdocs.yml", tmp_path)).read_text("utf-8")
    for page in (tmp_path / "docs").rglob("*.md"):
        assert f"- {page.relative_to(tmp_path / 'docs').as_posix()}" in contents
    pages = json.loads(manual.build(tmp_path).read_bytes())["items"]
    words = {word for page in pages for word in page["text"].replace("\u200b", " ").split()}
    assert {"quarantine", "涨停"} <= words


@pytest.mark.slow
def test_the_wheel_installs_in_a_clean_environment_and_runs_the_demo_and_the_example_extension(tmp_path):
    """pip takes the dependencies from its usual index."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(*command, cwd=tmp_path / "empty"):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "empty").mkdir()
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPOSITORY)
    run(sys.executable, "-m", "venv", tmp_path / "clean")
    programs = tmp_path / "clean" / Path(sys.executable).parent.name
    wheel = next(tmp_path.glob("*.whl"))
    run(programs / "python", "-m", "pip", "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", wheel)
    assert "version" in run("bash", "-c", 'source "$0/activate" && stock-assets --version', programs)
    assert "golden_cross" in run(programs / "stock-assets", "demo", "--no-ui")
    home = tmp_path / "default-home-demo"
    query = "SELECT count(DISTINCT symbol) AS stocks FROM technical"
    assert run(programs / "stock-assets", "--home", home, "sql", query, "--format", "csv").split() == ["stocks", "300"]
    assert (home / "dagster/dagster.yaml").read_bytes() == (REPOSITORY / "dagster_home/dagster.yaml").read_bytes()
    config = json.loads((home / "config.json").read_bytes()) | {"extensions": ["stock_assets.examples.amount_surge"]}
    (home / "config.json").write_text(json.dumps(config), encoding="utf-8")
    run(programs / "stock-assets", "--home", home, "refresh")
    query = query.replace("technical", "my_amount_surge WHERE surge > 0")
    assert run(programs / "stock-assets", "--home", home, "sql", query, "--format", "csv").split() == ["stocks", "300"]
    assert not list((tmp_path / "empty").iterdir())
    # An editor learns a script's names from the stubs.
    typed = "from jqdata import *\nreveal_type(get_index_stocks('000300.XSHG'))"
    assert "list[str]" in run(
        sys.executable, "-m", "mypy", "--python-executable", programs / "python", "-c", typed
    ).replace("builtins.", "")
    shutil.rmtree(tmp_path / "clean")


def test_no_modules_import_one_another_in_a_circle():
    """Imports within functions count too."""
    graph = grimp.build_graph("stock_assets", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
