"""The quick part of the fault suite. `benchmarks/faults.py` runs it all."""

import json
import subprocess
from contextlib import closing

import pytest

from stock_assets.server.services import processes_of
from stock_assets_tests.support import faults
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.rig import Rig

pytestmark = pytest.mark.slow


def test_up_recovers_from_a_reboot_in_mid_run_refuses_a_twin_and_leaves_nothing_behind(tmp_path, needs_redis):
    with closing(Rig(tmp_path, seed=1, datasets=("stock_list", "kline"))) as rig:
        rig.start()
        faults.everything_killed(rig)
        rig.settle()
        assert [run for run in rig.runs() if run.job_name == "daily" and run.parent_run_id and run.is_success]

        status = rig.command("status", "--format", "json", stdout=subprocess.PIPE)
        health = {agent["agent"]: agent["health"] for agent in json.loads(status.communicate()[0])["agents"]}
        assert (status.returncode, health["orchestrator"], health["daemon"], health["webserver"]) == (0, *["ok"] * 3)
        twin = rig.command("up", "--port", rig.port, stderr=subprocess.PIPE)
        assert has_message(twin.communicate()[1], "already being served")
        rig.process.terminate()
        assert rig.process.wait(60) == 0
        assert not processes_of(rig.bench.home)
