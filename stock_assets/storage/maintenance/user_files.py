"""The files that a user writes in a home, settings, extensions and scripts, on their way to a backup and back."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from stock_assets.config.home import Home
from stock_assets.storage.engines.json import editing_config, read_config
from stock_assets.storage.maintenance.saved_work import copy_file
from stock_assets.text.errors import StockAssetsError

# These keys of config.json tie a home to its servers. A backup that had them would open as that home.
_OWN_KEYS = ("postgres", "workers")
# These say how a machine is set up, and not what the user has made. A restore never replaces them.
_MACHINE_KEYS = (
    *("sources", "source_order", "proxy", "redis", "memory_mb", "alerts"),
    *("assistant", "language", "web", "report_port"),
)
# Each of these holds things by name, so a home's and a backup's can be joined.
_NAMED_KEYS = ("screens", "strategies", "models", "factors")


class ReplacedFiles:
    """Keeps a copy of each file that is about to be replaced, in a folder for the occasion."""

    def __init__(self, home: Home, now: datetime) -> None:
        self._home = home
        self.names: list[str] = []
        self.folder = home.path / "replaced" / f"{now:%Y%m%d-%H%M%S}"
        while self.folder.exists():
            self.folder = self.folder.with_name(f"{self.folder.name}+")

    def keep(self, path: Path) -> None:
        name = path.relative_to(self._home.path)
        copy_file(path, self.folder / name)
        self.names.append(name.as_posix())


def _files(home: Home) -> Iterator[Path]:
    for folder in (home.extensions, home.scripts, home.models):
        for path in folder.rglob("*"):
            name = path.relative_to(home.path)
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
                yield name


def copy_user_files(source: Home, target: Home, replaced: ReplacedFiles | None) -> None:
    """Without `replaced`, the files that the target has stay as they are."""
    for name in _files(source):
        original = source.path / name
        copy = target.path / name
        if copy.exists():
            if not replaced or copy.read_bytes() == original.read_bytes():
                continue
            replaced.keep(copy)
        copy_file(original, copy)


def _shared_settings(home: Home) -> dict[str, Any]:
    return {key: value for key, value in read_config(home.config).items() if key not in _OWN_KEYS}


def _is_within(part: dict[str, Any], whole: dict[str, Any]) -> bool:
    """Tells whether `whole` has all that `part` has."""
    for key, value in part.items():
        is_nested = isinstance(value, dict) and isinstance(whole.get(key), dict)
        if not (_is_within(value, whole[key]) if is_nested else key in whole and whole[key] == value):
            return False
    return True


def back_up_settings(home: Home, backup: Home, replaced: ReplacedFiles) -> None:
    settings = _shared_settings(home)
    set_aside_damaged_settings(backup, replaced)
    with editing_config(backup.config) as earlier:
        if not _is_within(earlier, settings):
            replaced.keep(backup.config)
        earlier.clear()
        earlier.update(settings)


def restore_settings(backup: Home, home: Home, replaced: ReplacedFiles, is_new_home: bool) -> list[str]:
    """Adds what the home's settings lack, and returns the keys that stay different from the backup's.

    Where both have a value, a new home keeps its own. Any other gets the backup's.
    """
    theirs = _shared_settings(backup)
    with editing_config(home.config) as ours:
        # Any command writes this one by itself.
        changed = {} if is_new_home and ours.keys() == {"history_start"} else dict(ours)
        merged = theirs | changed
        for key in theirs.keys() & changed.keys():
            winner, loser = (changed, theirs) if is_new_home or key in _MACHINE_KEYS else (theirs, changed)
            is_named = key in _NAMED_KEYS and isinstance(changed[key], dict) and isinstance(theirs[key], dict)
            merged[key] = loser[key] | winner[key] if is_named else winner[key]
        if not _is_within(changed, merged):
            replaced.keep(home.config)
        ours.update(merged)
    return [key for key in theirs if not _is_within({key: theirs[key]}, merged)]


def set_aside_damaged_settings(home: Home, replaced: ReplacedFiles) -> None:
    try:
        read_config(home.config)
    except StockAssetsError:
        replaced.keep(home.config)
        home.config.write_text("{}", encoding="utf-8")
