"""The home folder: where one store, its configuration and its Dagster instance live."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

HOME_VARIABLE = "STOCK_ASSETS_HOME"
# A file of this name marks a home, or a vendor tree, whose data is made up.
SYNTHETIC_MARKER = "SYNTHETIC.txt"
SCRATCH = ".spill-"
_OWN_FOLDERS = ("data", "results", "models", "views", "staging", "cache", "dagster")
_COMMAND = re.compile(r"(?:^|(?<=`))stock-assets (?!--home)")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls, named: str | os.PathLike[str] | None = None) -> "Home":
        """Returns the home at the given folder, or else at `STOCK_ASSETS_HOME`, or else in the user's data folder."""
        chosen = named or os.environ.get(HOME_VARIABLE)
        if not chosen:
            import platformdirs

            chosen = platformdirs.user_data_dir("stock-assets", appauthor=False)
        return cls(Path(chosen).expanduser().resolve())

    def create(self) -> "Home":
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StockAssetsError(
                Message("Cannot use {path} as the home folder: {cause}.", path=self.path, cause=error.strerror)
            ) from error
        return self

    @property
    def config(self) -> Path:
        return self.path / "config.json"

    @property
    def extensions(self) -> Path:
        return self.path / "extensions"

    @property
    def scripts(self) -> Path:
        return self.path / "scripts"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def dagster(self) -> Path:
        return self.path / "dagster"

    def require_not_own(self, path: Path) -> None:
        """Refuses, as the place for a user's output, the folders in which the home keeps its data."""
        resolved = path.resolve()
        if any(resolved.is_relative_to((self.path / name).resolve()) for name in _OWN_FOLDERS):
            raise StockAssetsError(Message("{path} is among the home's own files. Write it somewhere else.", path=path))

    def named_in(self, text: str) -> str:
        """Adds `--home` to the commands in a message, so that they work on this home wherever they are typed."""
        folder = subprocess.list2cmdline([str(self.path)]) if os.name == "nt" else shlex.quote(str(self.path))
        return _COMMAND.sub(lambda command: f"{command[0]}--home {folder} ", text)

    def scratch(self, name: str | None = None) -> Path:
        """Returns the path of a folder for work in progress. Housekeeping clears what a killed process leaves there."""
        folder = self.path
        if self.is_read_only:
            import tempfile

            folder = Path(tempfile.gettempdir())
        return folder / f"{SCRATCH}{name or os.urandom(10).hex()}"

    @property
    def is_read_only(self) -> bool:
        return self.path.exists() and not os.access(self.path, os.W_OK)

    @property
    def is_synthetic(self) -> bool:
        return (self.path / SYNTHETIC_MARKER).exists()
