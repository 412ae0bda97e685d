"""Looking on this machine for TDX's program and for a Tushare token."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stock_assets.config.home import Home
from stock_assets.storage.engines.json import editing_config
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

TOKEN_VARIABLE = "TUSHARE_TOKEN"


def _installs() -> Iterator[Path]:
    """TDX and the brokers' editions of it install at the top of a drive, under many names."""
    drives = [Path(f"{letter}:/") for letter in "CDEFG"] if os.name == "nt" else [Path.home() / ".wine/drive_c"]
    for drive in drives:
        for pattern in ("*/vipdoc", "Program Files*/*/vipdoc"):
            with suppress(OSError):
                yield from (folder.parent for folder in drive.glob(pattern))


def find_tdx() -> Path | None:
    """Returns the install whose daily bars were written last."""
    marks = [mark for folder in _installs() if (mark := folder / "vipdoc/sh/lday").is_dir()]
    return max(marks, key=lambda mark: mark.stat().st_mtime).parents[2] if marks else None


def tdx_files(install: Path) -> list[Path]:
    """Returns an install's daily bars, corporate actions, former names and statements."""
    install = install.parent if install.name.lower() == "vipdoc" else install
    patterns = ("vipdoc/??/lday", "T0002/hq_cache/gbbq", "T0002/hq_cache/profile.dat", "vipdoc/cw/gpcw*.dat")
    paths = [path for pattern in patterns for path in sorted(install.glob(pattern))]
    if not paths:
        raise StockAssetsError(Message("{install} is not TDX's folder: it has no vipdoc/sh/lday.", install=install))
    return paths


def find_token() -> tuple[str, str] | None:
    """Returns a token and where it was found. Tushare's own client saves it in tk.csv."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token:
        return token, Message("the variable {token_variable}", token_variable=TOKEN_VARIABLE)
    with suppress(OSError, ValueError):
        saved = Path.home() / "tk.csv"
        _, token = saved.read_text(encoding="utf-8").split()
        return token, str(saved)
    return None


def save_token(home: Home, token: str, other_sources: list[str]) -> None:
    """Naming one source turns off those that are not named, so the others are written too."""
    sources = {**{name: dict[str, str]() for name in other_sources}, "tushare": {"token": token}}
    with editing_config(home.config) as values:
        values["sources"] = sources
