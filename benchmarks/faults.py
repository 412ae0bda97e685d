"""The fault suite: `python benchmarks/faults.py [SEED [FAULT...]]`. For the full disk it mounts a tmpfs, as root."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from stock_assets_tests.support.faults import FAULTS, disk_full
from stock_assets_tests.support.rig import Rig

chosen = [fault for fault in FAULTS if fault.__name__ in sys.argv[2:] or not sys.argv[2:]]
with ExitStack() as stack:
    folder = Path(tempfile.mkdtemp())
    print(f"The homes are in {folder}, and stay there if a fault is not survived.", flush=True)
    if disk_full in chosen:
        disk = folder / "disturbed"
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
    rig = Rig(folder, int(sys.argv[1]) if sys.argv[1:] else 1)
    stack.callback(rig.close)
    rig.start()
    for fault in chosen:
        started = time.monotonic()
        runs = len(rig.runs())
        alerts = len(rig.webhook.lines)
        fault(rig)
        rig.settle()
        made = rig.runs()[: len(rig.runs()) - runs]
        failed = [run.job_name for run in made if run.is_failure]
        print(f"{fault.__name__}: equal after {time.monotonic() - started:.0f} s, {len(made)} runs, failed: {failed}")
        print(*(f"  {line}\n" for line in rig.webhook.lines[alerts:]), end="", flush=True)
    assert len(set(rig.webhook.lines)) == len(rig.webhook.lines), "An alert came twice."
shutil.rmtree(folder)
