"""TDX's download site, which needs no account."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path, PureWindowsPath

import pyarrow as pa

from stock_assets.collector.files.format import MAX_BYTES, NotUnderstood, Refused
from stock_assets.collector.records import stacked
from stock_assets.collector.remote import Budget
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest
from stock_assets.collector.sources.tdx import day_files, gbbq, statements
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.download import Download
from stock_assets.market.disclosure import periods_reported
from stock_assets.text.messages import Message

_BUDGET = Budget(Message("TDX's download site"), 3000)
_STATEMENTS = re.compile(rb"^gpcw(\d{8})\.zip,\w+,(\d+)", re.M)
# A file of a period that nobody has reported on yet has only a header.
_EMPTY_BYTES = 300
# A feed reuses a file that is this fresh, because several datasets come from one.
_FRESH_SECONDS = 3600


@contextmanager
def _members(archive: Path | bytes) -> Iterator[dict[str, bytes]]:
    """Yields a small archive's files by name, and turns what is wrong with them into a feed's errors."""
    try:
        with zipfile.ZipFile(archive if isinstance(archive, Path) else io.BytesIO(archive)) as opened:
            if sum(member.file_size for member in opened.infolist()) > MAX_BYTES:
                raise Refused(Message("it unpacks to more than the limit"))
            yield {PureWindowsPath(name).name.lower(): opened.read(name) for name in opened.namelist()}
    except (zipfile.BadZipFile, zlib.error, EOFError, Refused, NotUnderstood) as error:
        raise FetchError(Message("its file cannot be read: {error}", error=error)) from None


class Tdx(WebSource):
    name = "tdx"
    has_files = True
    base_urls = {"data": "https://data.tdx.com.cn", "products": "https://www.tdx.com.cn"}
    default_rate = 1
    budgets = {"data": _BUDGET, "products": _BUDGET}

    def is_absence(self, status: int) -> bool:
        return status == 404

    @property
    def all_bars(self) -> Download:
        return Download(self, "data", "/vipdoc/hsjday.zip")

    @property
    def all_actions(self) -> Download:
        return Download(self, "products", "/products/data/data/dbf/gbbq.zip")

    def statements_of(self, is_wanted: Callable[[date], bool]) -> list[Download]:
        """Lists the files of the wanted periods, newest first."""

        def parse(body: bytes) -> list[str]:
            files = _STATEMENTS.findall(body)
            if not files:
                raise FetchError(Message("its list of statements names no file"))
            return sorted((period.decode() for period, size in files if int(size) > _EMPTY_BYTES), reverse=True)

        periods = self.get("data", "/tdxfin/gpcw.txt", None, parse)
        return [
            Download(self, "data", f"/tdxfin/gpcw{period}.zip")
            for period in periods
            if is_wanted(date.fromisoformat(period))
        ]

    def _day(self, request: FetchRequest) -> pa.Table:
        def parse(body: bytes) -> pa.Table:
            with _members(body) as files:
                names = [name.removesuffix(".md1") for name in files if name.endswith(".md1")]
                if not {"sh", "sz"} <= {name[:2] for name in names if name[2:] == f"{request.last:%y%m%d}"}:
                    raise FetchError(Message("its file lacks an exchange, or is of another day"))
                return stacked([day_files.bars_in(name, files[f"{name}.cod"], files[f"{name}.md1"]) for name in names])

        return self.get("products", f"/products/data/data/g4day/{request.last:%Y%m%d}.zip", None, parse)

    def _from_gbbq(self, request: FetchRequest, dataset: str) -> pa.Table:
        with _members(self.all_actions.fetch(_FRESH_SECONDS)) as files:
            return gbbq.tables_in(files["gbbq"], request.last)[dataset]

    def _finance(self, request: FetchRequest) -> pa.Table:
        downloads = self.statements_of(periods_reported(request.first, request.last).__contains__)
        tables = []
        for done, download in enumerate(downloads[:1] if request.is_probe else downloads):
            request.progress(done, len(downloads))
            with _members(download.fetch(_FRESH_SECONDS)) as files:
                tables += [statements.reports_in(data, request.last) for data in files.values()]
        for download in downloads:
            download.path.unlink(missing_ok=True)
        if not tables:
            raise FetchError(Message("it has no statements of these periods"))
        return stacked(tables)


_whole = partial(Feed, batch=WHOLE_MARKET, ready_after=420, is_exhaustive=True, rank=3)
_by_day = partial(Feed, fetch=Tdx._day, name="day_file", batch=WHOLE_MARKET, is_by_day=True, ready_after=150)
Tdx.feeds = (
    *(_by_day(name, layout=layout, rank=6 if name == "kline" else 3) for name, layout in day_files.LAYOUTS.items()),
    *(_whole(name, partial(Tdx._from_gbbq, dataset=name), layout, "gbbq") for name, layout in gbbq.LAYOUTS.items()),
    _whole("finance", Tdx._finance, statements.LAYOUT, "gpcw"),
)
