"""Zip files, whose members are read as if they were in a folder."""

import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from stock_assets.collector.files.format import Refused
from stock_assets.config.home import SCRATCH
from stock_assets.text.messages import Message

MOST_MEMBERS = 100_000
MOST_BYTES = 8 * 2**30
# TDX's archive of all statements holds a zip file for each period.
MOST_DEPTH = 2


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


@contextmanager
def unzipped(archive: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a temporary folder that has the archive's members. It has the archive's name, which may give a date."""
    with TemporaryDirectory(prefix=SCRATCH, dir=scratch) as temporary:
        folder = Path(temporary, archive.stem)
        folder.mkdir()
        try:
            with zipfile.ZipFile(archive) as opened:
                _extract(opened, folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
            raise Refused(
                Message("it is not a whole zip file that can be read ({error})", error=str(error)[:80])
            ) from None
        yield folder


def _extract(archive: zipfile.ZipFile, folder: Path) -> None:
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > MOST_BYTES:
        raise Refused(
            Message(
                "it unpacks to more than the limit of {most_members:,} files or {most_bytes} GB",
                most_members=MOST_MEMBERS,
                most_bytes=MOST_BYTES // 2**30,
            )
        )
    for member in members:
        # TDX separates folders with backslashes. No name may lead out of the folder.
        parts = [part.replace(":", "_") for part in _name_of(member).replace("\\", "/").split("/") if part.strip(". ")]
        if not parts or parts[0] == "__MACOSX":
            continue
        path = folder.joinpath(*parts)
        if path.exists():
            raise Refused(Message("it has two files named {parts}", parts="/".join(parts)))
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, path.open("wb") as file:
            shutil.copyfileobj(packed, file)
        # When a file was saved tells whether its last bar is finished.
        saved = time.mktime((*member.date_time, 0, 0, -1))
        os.utime(path, (saved, saved))


def _name_of(member: zipfile.ZipInfo) -> str:
    """Chinese Windows writes names in GBK, and does not mark them so."""
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode("gbk")
    return member.filename
