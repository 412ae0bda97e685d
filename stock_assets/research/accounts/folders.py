"""An account's watched folder. What is said here goes to logs and alerts, so it names no file and quotes no cell."""

import time
from pathlib import Path

from stock_assets.collector.files.days import saved_at
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.research.accounts.files import digest_of, files_in, read_account_file
from stock_assets.research.accounts.importing import add_to_account
from stock_assets.research.runner import StudyRunner
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

# A file that is younger than this may still be being written.
_SETTLING_SECONDS = 5
_DIGESTS = "SELECT digest FROM account_statements WHERE account = $account"


def new_files(runner: StudyRunner, account: str) -> dict[str, Path]:
    """Returns the files that are not stored yet, oldest first, under their digests."""
    folder = runner.settings.account(account).folder
    folder = folder and runner.reader.store.home.path / folder.expanduser()
    stored = set(runner.reader.query(_DIGESTS, {"account": account})["digest"].to_pylist())
    try:
        files = files_in(folder) if folder and folder.is_dir() else None
        settled = {digest_of(file): file for file in files or [] if not _is_being_written(file)}
    except OSError:
        files = None
    if files is None:
        raise StockAssetsError(Message("The folder under `accounts.{account}.folder` cannot be read.", account=account))
    return {digest: file for digest, file in settled.items() if digest not in stored}


def _is_being_written(file: Path) -> bool:
    return abs(time.time() - file.stat().st_mtime) < _SETTLING_SECONDS


def import_from_folder(
    runner: StudyRunner, cleaning: CleaningStage, analysis: AnalysisStage, account: str, files: list[Path]
) -> list[str]:
    """Stores every file that can be stored, and then raises if one could not. Returns the faults of the ledger."""
    faults: list[str] = []
    refusals = []
    for file in files:
        saved = saved_at(file)
        try:
            faults = add_to_account(cleaning, analysis, account, [read_account_file(runner, account, file)]).faults
        except (StockAssetsError, OSError):
            text = Message(
                "The file that was saved at {saved} in the folder of {account} was not imported. To see "
                "why, run `stock-assets import FILE --account {account}`."
            )
            refusals.append(text.format(saved=f"{saved:%Y-%m-%d %H:%M}", account=account))
    if refusals:
        raise StockAssetsError(joined("\n", refusals))
    return faults
