"""The entries for Linux and macOS. No session manager reads them here. `.ci/wine` tries the one for Windows."""

import plistlib
import sys
from pathlib import Path

import pytest

from stock_assets.server.autostart import as_launch_agent
from stock_assets_tests.support.bench import Bench


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the command writes another kind of entry")
def test_each_home_has_a_unit_in_which_its_path_stays_text(tmp_path):
    first = Bench(tmp_path / '我的 "100%" $HOME')
    second = Bench(tmp_path)
    wanted = "default.target.wants/*"
    for bench in (first, first, second):
        assert bench.cli("autostart", "--port", 3001).exit_code == 0
    units = tmp_path / ".config/systemd/user"
    assert len(list(units.glob(wanted))) == 2
    assert second.cli("autostart", "--remove").exit_code == second.cli("autostart", "--remove").exit_code == 0
    (link,) = units.glob(wanted)
    command = rf'"--home" "{tmp_path}/我的 \"100%%\" $$HOME/home" "up" "--port" "3001"'
    assert command in link.read_text(encoding="utf-8")
    assert len(list(units.glob("*.service"))) == 1


def test_a_launch_agent_is_written_and_removed():
    path = Path(as_launch_agent("name", ["python", "<我的> &"]))
    agent = plistlib.loads(path.read_bytes())
    assert (agent["ProgramArguments"], agent["RunAtLoad"]) == (["python", "<我的> &"], True)
    assert agent["ProcessType"] == "Interactive"
    as_launch_agent("name", None)
    assert not path.exists()
