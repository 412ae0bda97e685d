"""Dagster's three processes: starting them, and ending all that they started."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from stock_assets.config.home import HOME_VARIABLE, Home
from stock_assets.reports.pages import HOST
from stock_assets.storage.files import replacing
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

LOCATION = "stock_assets.definitions"
# The UI has a workspace of its own, with one more location while an extension is broken.
UI_WORKSPACE = "ui.yaml"
# Every descendant inherits it, so it finds them even when their parents have died.
SERVED_VARIABLE = "STOCK_ASSETS_SERVED"


def require_free(port: int) -> int:
    with socket.socket() as probe:
        if os.name != "nt":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise StockAssetsError(
                Message(
                    "Cannot serve on port {port}: {cause}. Choose another with --port.",
                    port=port,
                    cause=error.strerror,
                )
            ) from None
        return int(probe.getsockname()[1])


def open_log(home: Home) -> BinaryIO:
    path = home.path / "up.log"
    if sys.platform != "win32":
        return path.open("ab")
    import _winapi
    import msvcrt

    # Children keep their own positions in an ordinary handle, and overwrite each other. This one can only append.
    append_data = 0x4
    read_attributes = 0x80
    share_all = 0x7
    open_always = 4
    access = append_data | read_attributes | _winapi.SYNCHRONIZE
    handle = _winapi.CreateFile(str(path), access, share_all, _winapi.NULL, open_always, 0, _winapi.NULL)
    return os.fdopen(msvcrt.open_osfhandle(handle, os.O_APPEND), "ab")


@dataclass
class Service:
    home: Home
    instance: Path
    name: str
    arguments: list[str]
    process: psutil.Popen | None = None
    # These are its children as they were last seen. They are of no use without it.
    helpers: list[psutil.Process] = field(default_factory=list)

    def start(self) -> None:
        for helper in self.helpers:
            with suppress(psutil.Error):
                helper.kill()
        environment = {HOME_VARIABLE: str(self.home.path), SERVED_VARIABLE: str(self.home.path), "PYTHONUTF8": "1"}
        with open_log(self.home) as log:
            self.process = psutil.Popen(
                [sys.executable, "-m", *self.arguments, "--log-level", "warning"],
                env=os.environ | environment | {"DAGSTER_HOME": str(self.instance)},
                cwd=self.home.dagster,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C is for `up` alone. A run that got it would count as failed for good.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def kill(self) -> None:
        if self.process:
            with suppress(psutil.Error):
                self.process.kill()
            self.process.wait()


def code_address(private: Path) -> dict[str, Any]:
    """Returns a socket in a folder of this user's, if the system has such sockets."""
    return {"host": HOST, "port": require_free(0)} if os.name == "nt" else {"socket": str(private / "code")}


def write_workspace(path: Path, address: dict[str, Any], has_broken_extensions: bool = False) -> None:
    locations: list[object] = [{"grpc_server": address | {"location_name": LOCATION}}]
    if has_broken_extensions:
        module = {"module_name": "stock_assets.server.broken_extensions", "location_name": "extensions"}
        locations.append({"python_module": module})
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"load_from": locations}))


def services_of(home: Home, instance: Path, port: int, private: Path, address: dict[str, Any]) -> list[Service]:
    """The code server comes first. The other two share it, and its workers outlive all three."""
    workspace = private / "workspace.yaml"
    for path in (workspace, private / UI_WORKSPACE):
        write_workspace(path, address)
    flags = [argument for name, value in address.items() for argument in (f"--{name}", str(value))]
    # After half a minute's sleep, its child would take the silence for the end and shut down.
    flags += ["--heartbeat-ttl", str(int(min(10**9, threading.TIMEOUT_MAX))), "--use-python-environment-entry-point"]
    commands = {
        Message("code server"): ["dagster", "code-server", "start", "-m", LOCATION, *flags],
        "daemon": ["stock_assets.server.daemon", "run", "-w", str(workspace)],
        "webserver": ["dagster_webserver", "-w", str(private / UI_WORKSPACE), "-h", HOST, "-p", str(port)],
    }
    # Otherwise its first requests after a restart of PostgreSQL fail.
    commands["webserver"] += ["--db-pool-recycle", "5"]
    return [Service(home, instance, name, arguments) for name, arguments in commands.items()]


def processes_of(home: Home) -> list[psutil.Process]:
    """Returns the processes of this `up`, or of one that was killed."""
    processes = []
    for process in psutil.process_iter():
        # On macOS, reading the environment of some processes raises SystemError.
        with suppress(psutil.Error, OSError, SystemError):
            if process.environ().get(SERVED_VARIABLE) == str(home.path):
                processes.append(process)
    return processes


def end_processes(home: Home) -> None:
    """Commits survive a kill, and a killed run is retried. One that was asked to stop would not be."""
    for _ in range(5):
        processes = processes_of(home)
        if not processes:
            return
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=1)
