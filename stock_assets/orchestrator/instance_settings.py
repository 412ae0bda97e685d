"""Keeping a home's dagster.yaml up to date with this release, without undoing what the user has changed in it."""

import os
from pathlib import Path
from typing import Any

import yaml

from stock_assets.orchestrator.compat import NO_STREAM_CAPTURE
from stock_assets.storage.files import replacing
from stock_assets.text.bundled import ROOT
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_ABSENT = object()


def upgrade_settings(folder: Path, shipped: Path = ROOT / "dagster_home" / "dagster.yaml") -> None:
    """Without the file, the queue's limits and the retries would vanish in silence.

    The defaults that it was last brought up to are kept beside it, so that a user's changes can be told from ours.
    """
    settings_file = folder / "dagster.yaml"
    record = folder / "dagster.defaults.yaml"
    defaults = shipped.read_bytes()
    defaults += NO_STREAM_CAPTURE if os.name == "nt" else b""
    if settings_file.exists() and record.exists() and record.read_bytes() == defaults:
        return
    current = _read(settings_file)
    new = yaml.safe_load(defaults)
    merged = _merged(current, _read(record), new) if settings_file.exists() else new
    if merged != current:
        if settings_file.exists():
            _write(folder / "dagster.yaml.bak", settings_file.read_bytes())
        _write(
            settings_file,
            defaults if merged == new else yaml.safe_dump(merged, allow_unicode=True, sort_keys=False).encode(),
        )
    _write(record, defaults)


def _merged(current: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """A value follows the new defaults if it still is what the old ones gave it."""
    merged = {}
    for key in {**current, **new}:
        mine, was, now = (settings.get(key, _ABSENT) for settings in (current, old, new))
        if isinstance(mine, dict) and isinstance(now, dict):
            merged[key] = _merged(mine, was if isinstance(was, dict) else {}, now)
        else:
            merged[key] = now if mine == was else mine
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _read(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes()) or {} if path.exists() else {}
    except yaml.YAMLError as error:
        raise StockAssetsError(Message("{path} is not valid YAML: {error}", path=path, error=error)) from None
    if not isinstance(values, dict):
        raise StockAssetsError(
            Message("{path} must hold Dagster's settings by name. Delete it to have the defaults.", path=path)
        )
    return values


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
