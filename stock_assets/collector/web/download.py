"""Downloading a whole file into the home's `downloads` folder, where a user can also save it by hand."""

import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from stock_assets.collector.files.format import NotUnderstood, Refused
from stock_assets.collector.files.workbook import read_workbook
from stock_assets.collector.source import Blocked, FetchError, NotThere, Unanswered
from stock_assets.collector.web.client import WebSource
from stock_assets.config.renaming import rename
from stock_assets.text.messages import Message

MOST_BYTES = 2 * 2**30
# A file that was saved this recently is not downloaded again.
FRESH_SECONDS = 12 * 3600
_PARTIAL = 206
_BAD_RANGE = 416


class SaveByHand(FetchError):
    """A download failed in a way that a browser may get past."""


@dataclass(frozen=True)
class Download:
    source: WebSource
    service: str
    remote_path: str

    @property
    def path(self) -> Path:
        return self.source.downloads / self.remote_path.rpartition("/")[2]

    def fetch(
        self, fresh_seconds: float = FRESH_SECONDS, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Path:
        """Returns the whole file. What an earlier attempt received is not asked for again. `progress` counts MB."""
        path = self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if path.exists() and time.time() - path.stat().st_mtime < fresh_seconds and self._is_whole(path):
                return path
            while True:
                had = self._received
                try:
                    self.source.request(self.service, lambda: self._receive(progress), self._finish)
                    return path
                except NotThere:
                    raise
                except FetchError as error:
                    if self._received <= had:
                        url = self.source.url(self.service, self.remote_path)
                        raise SaveByHand(
                            Message(
                                "{error}. You can save {url} with a browser, as {path}", error=error, url=url, path=path
                            )
                        ) from None
                    # A connection that brought some of the file is no sign of a block.
                    self.source.host(self.service).succeeded()

    def table(self) -> pa.Table:
        """Returns the first sheet of a workbook, as text."""
        try:
            return read_workbook(self.fetch())[0].table
        except (Refused, NotUnderstood) as reason:
            self.path.unlink()
            raise FetchError(Message("{path}: {reason}", path=self.path.name, reason=reason)) from None

    @property
    def _part(self) -> Path:
        return self.path.with_name(f"{self.path.name}.part")

    @property
    def _received(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0

    def _is_whole(self, path: Path) -> bool:
        return self.path.suffix != ".zip" or zipfile.is_zipfile(path)

    def _receive(self, progress: Callable[[int, int], None]) -> None:
        # The vendor rebuilds its files, so the rest is wanted only of the edition that was begun.
        edition = self.path.with_name(f".{self.path.name}.edition")
        headers = {"Accept-Encoding": "identity"}
        if self._received and edition.exists():
            begun = edition.read_text(encoding="utf-8")
            if begun:
                headers |= {"Range": f"bytes={self._received}-", "If-Range": begun}
        accepted = (200, _PARTIAL, _BAD_RANGE)
        with self.source.replying(self.service, "GET", self.remote_path, accepted, headers=headers) as reply:
            done = self._received if reply.status_code == _PARTIAL else 0
            is_misplaced = done and not reply.headers.get("Content-Range", "").startswith(f"bytes {done}-")
            if reply.status_code == _BAD_RANGE or is_misplaced:
                self._part.unlink(missing_ok=True)
                raise Unanswered(Message("it would not send the rest of the file"), False)
            total = done + int(reply.headers.get("Content-Length", 0))
            for chunk in reply.iter_bytes():
                if not done:
                    self._begin(chunk)
                    named = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
                    edition.write_text(named, encoding="utf-8")
                done = done + len(chunk)
                if max(done, total) > MOST_BYTES:
                    raise NotThere(
                        Message("the file is larger than the limit of {most_bytes} GB", most_bytes=MOST_BYTES // 2**30)
                    )
                with self._part.open("ab") as file:
                    file.write(chunk)
                progress(done // 10**6, total // 10**6)

    def _begin(self, start: bytes) -> None:
        if start.lstrip().startswith(b"<"):
            # Asking again would not get past it, and may make it worse.
            raise Blocked(Message("it sent a page that checks for a browser, and not the file"))
        self._part.write_bytes(b"")

    def _finish(self, _: None) -> None:
        if not self._received or not self._is_whole(self._part):
            self._part.unlink(missing_ok=True)
            raise Unanswered(Message("the file that it sent is empty or damaged"))
        rename(self._part, self.path)
