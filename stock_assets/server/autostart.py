"""Starting `up` when the user logs in, in each system's own way. None needs an administrator."""

import importlib
import json
import os
import plistlib
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from stock_assets.config.home import Home
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
_LONGEST_RUN_COMMAND = 260
_UNIT = """[Unit]
Description=stock-assets up

[Service]
ExecStart={}
Restart=always
RestartSec=30
KillMode=mixed

[Install]
WantedBy=default.target
"""


def _name(home: Home) -> str:
    """Each home has an entry of its own."""
    return f"stock-assets-{zlib.crc32(bytes(home.path)):08x}"


def _in_registry(name: str, command: list[str] | None) -> str:
    winreg = importlib.import_module("winreg")

    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
        if command is None:
            with suppress(FileNotFoundError):
                winreg.DeleteValue(key, name)
        else:
            # This Python opens no window.
            line = subprocess.list2cmdline([Path(command[0]).with_name("pythonw.exe"), *command[1:]])
            if len(line) > _LONGEST_RUN_COMMAND:
                raise StockAssetsError(
                    Message(
                        "Windows starts no command of over {longest_run_command} characters at login. Move the home "
                        "or the program to a shorter path.",
                        longest_run_command=_LONGEST_RUN_COMMAND,
                    )
                )
            winreg.SetValueEx(key, name, 0, winreg.REG_SZ, line)
    return rf"HKEY_CURRENT_USER\{_RUN_KEY}\{name}"


def as_launch_agent(name: str, command: list[str] | None) -> str:
    path = Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    path.unlink(missing_ok=True)
    if command:
        path.parent.mkdir(parents=True, exist_ok=True)
        agent = {"Label": name, "ProgramArguments": command, "RunAtLoad": True, "KeepAlive": True}
        # launchd throttles the CPU and the disk for any other type.
        agent["ProcessType"] = "Interactive"
        path.write_bytes(plistlib.dumps(agent))
    return str(path)


def as_user_unit(name: str, command: list[str] | None) -> str:
    """The link is what `systemctl --user enable` would make."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    unit = folder / f"{name}.service"
    link = folder / "default.target.wants" / f"{name}.service"
    link.unlink(missing_ok=True)
    unit.unlink(missing_ok=True)
    if command:
        link.parent.mkdir(parents=True, exist_ok=True)
        words = (json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$") for word in command)
        unit.write_text(_UNIT.format(" ".join(words)), encoding="utf-8")
        link.symlink_to(unit)
    return str(unit)


def _set(home: Home, command: list[str] | None) -> str:
    return {"win32": _in_registry, "darwin": as_launch_agent}.get(sys.platform, as_user_unit)(_name(home), command)


def start_at_login(home: Home, port: int) -> str:
    """Returns where the entry is."""
    return _set(home, [sys.executable, "-m", "stock_assets", "--home", str(home.path), "up", "--port", str(port)])


def stop_starting_at_login(home: Home) -> None:
    _set(home, None)
