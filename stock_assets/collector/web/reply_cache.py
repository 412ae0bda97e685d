"""Answers kept on disk for a few days, so that no backfill asks twice for what it already has."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from stock_assets.collector.snapshots import is_final
from stock_assets.collector.source import FetchRequest, NotThere, NotYetListed, SourceFeed
from stock_assets.config.renaming import rename

KEPT_SECONDS = 3 * 24 * 3600
_ABSENCES = {absence.__name__: absence for absence in (NotThere, NotYetListed)}


@dataclass(frozen=True)
class ReplyCache:
    folder: Path
    # The runs of one backfill are one job. `horizon` is all its days, which the first run fetches for the others.
    job: str
    horizon: tuple[date, date] | None = None
    # This is true if the last collection of these days was cut short, so that its answers can still be used.
    is_resuming: bool = False

    def fetch(self, source_feed: SourceFeed, request: FetchRequest) -> pa.Table:
        path = self.folder / source_feed.feed.dataset / source_feed.layout / f"{request.symbol}.arrow"
        path.parent.mkdir(parents=True, exist_ok=True)
        # A concurrent run waits here for the answer, instead of asking too.
        with FileLock(path.with_suffix(".lock")):
            table = self._kept(path, request)
            if table is None:
                table = self._fetched(source_feed, request)
                if is_final(table):
                    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
                    part = path.with_suffix(".part")
                    with pa.ipc.new_file(part, table.schema, options=options) as file:
                        file.write_table(table.combine_chunks())
                    rename(part, path)
        absence = _label(table)["absence"]
        if absence:
            raise _ABSENCES[absence[0]](absence[1])
        return table.replace_schema_metadata(None)

    def _fetched(self, source_feed: SourceFeed, request: FetchRequest) -> pa.Table:
        if self.horizon and source_feed.feed.depth != 1:
            request = replace(
                request, first=min(request.first, self.horizon[0]), last=max(request.last, self.horizon[1])
            )
        try:
            table = source_feed.fetch(request)
            absence = None
        except NotThere as error:
            table = pa.table({"_day": pa.array([], pa.date32())})
            absence = [type(error).__name__, str(error)]
        label = {"job": self.job, "first": str(request.first), "last": str(request.last), "absence": absence}
        return table.replace_schema_metadata({"answer": json.dumps(label)})

    def _kept(self, path: Path, request: FetchRequest) -> pa.Table | None:
        try:
            table = pa.ipc.open_file(path.read_bytes()).read_all()
        except (FileNotFoundError, pa.ArrowException):
            return None
        label = _label(table)
        if not label["first"] <= str(request.first) <= str(request.last) <= label["last"]:
            return None
        # Another job's answer that stops early may have been stale, and the reason for this attempt.
        reaches_the_end = (pc.max(table["_day"]).as_py() or date.min) >= request.last
        return table if label["job"] == self.job or (self.is_resuming and reaches_the_end) else None

    def forget_old(self) -> None:
        for path in self.folder.glob("*/*/*.arrow"):
            with suppress(OSError):  # Another run is doing the same.
                if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                    path.unlink()


def _label(table: pa.Table) -> dict:
    return json.loads(table.schema.metadata[b"answer"])
