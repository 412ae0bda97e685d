"""Probing each engine and each configured feed once, to learn what works and what has changed shape."""

import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow as pa

from stock_assets.collector.snapshots import without_stamps
from stock_assets.collector.source import Blocked, FetchError, FetchRequest, NotThere, SourceFeed, Unanswered
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.download import SaveByHand
from stock_assets.config.home import Home
from stock_assets.config.proxy import proxy_for, without_password
from stock_assets.config.settings import Settings, WorkerSettings
from stock_assets.datasets import collected
from stock_assets.datasets.batches.layouts import Field, Piece
from stock_assets.datasets.common import FINISHED
from stock_assets.extensions.registry import broken_extensions
from stock_assets.operations.notifications import channels, send
from stock_assets.pipeline.cleaning import cleaner_for
from stock_assets.pipeline.live_quotes import stock_names
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.broker import waiting_runs
from stock_assets.pipeline.workers.heartbeat import NO_WORKER, live_workers
from stock_assets.storage.catalog import sqlite
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.maintenance.integrity import segments_in_use
from stock_assets.storage.reading.live import quotes_of
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, count_rows, counted

DEADLINE_SECONDS = 50
# These are old and large, so every source has them. A STAR stock is among them because its units differ.
_SAMPLES = {"stock": ("600000.SH", "000001.SZ", "688981.SH"), "index": ("000001.SH",), "fund": ("510300.SH",)}
# A vendor's own examples sometimes lack these fields.
_OPTIONAL = {"n", "zs", "ud", "e", "zd", "zde", "pgjg", "PLACING_RATIO", "ISSUE_PRICE"}
_REPORT = Message("Upgrade stock-assets, or report this line. Until then, put another source first in `source_order`")

State = Literal["ok", "unused", "changed", "failed"]


@dataclass(frozen=True)
class Diagnosis:
    part: str
    state: State
    finding: str
    advice: str = ""


def diagnose(sources: Sources) -> list[Diagnosis]:
    """Runs all the probes side by side, under the usual rate limits."""
    store = sources.store
    settings = sources.settings
    probes: dict[str, Callable[[], tuple[State, str, str]]] = {
        "postgres" if store.is_shared else "sqlite": partial(_catalog, store),
        "duckdb": partial(_duckdb, store),
        Message("live quotes"): partial(_live_store, store, settings),
    }
    if settings.workers.broker_url:
        probes["workers"] = partial(_workers, store, settings.workers)
    to_probe = list(probes)
    unused = []
    for source in sources.configured:
        source.be_brief()
        source.is_probed = True
    for feeds in (sources.feeds(dataset) for dataset in collected()):
        why = feeds.why_not
        if why:
            unused.append(Diagnosis(feeds.dataset.name, "unused", why))
        if feeds.dataset.name not in settings.skip_datasets:
            probes |= {
                f"{source_feed.layout} {feeds.dataset.name}": partial(_feed, feeds, source_feed)
                for source_feed in feeds.all_ranked
            }
    results: dict[str, tuple[State, str, str]] = {}
    threads = [threading.Thread(target=lambda n=name: results.update({n: probes[n]()}), daemon=True) for name in probes]
    deadline = time.monotonic() + DEADLINE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    late: tuple[State, str, str] = (
        "failed",
        Message("no answer within {deadline_seconds} seconds", deadline_seconds=DEADLINE_SECONDS),
        Message("Try again when no run is using the source"),
    )
    names = [*to_probe, *sorted(probes.keys() - to_probe)]
    probed = [Diagnosis(name, *results.get(name, late)) for name in names]
    broken = [Diagnosis(f"extension {extension.name}", "failed", extension.fault) for extension in broken_extensions()]
    return [*probed, *broken, *_proxies(sources), *unused]


def try_alerts(home: Home, settings: Settings) -> list[Diagnosis]:
    """Sends a message to each address for alerts."""
    diagnoses = []
    for place, channel in enumerate(channels(settings.alerts).values(), 1):
        why = send(home, channel, [Message("This is a test. Alerts reach you here.")], settings.proxy)
        advice = Message("Check the address, and the robot's keyword, signature and allowed addresses") if why else ""
        diagnoses.append(
            Diagnosis(f"alerts {place}", "failed" if why else "ok", why or Message("it took a test message"), advice)
        )
    return diagnoses or [Diagnosis("alerts", "unused", Message("config.json has no `alerts.urls`"))]


def _proxies(sources: Sources) -> list[Diagnosis]:
    urls = (s.url(service) for s in sources.configured if isinstance(s, WebSource) for service in s.base_urls)
    proxies = dict.fromkeys(filter(None, (proxy_for(url, sources.settings.proxy) for url in urls)))
    caution = Message(
        'East Money refuses addresses outside China, and `"proxy": "none"` in config.json goes without it'
    )
    return [
        Diagnosis(
            "proxy",
            "ok",
            Message(
                "requests go through {without_password}. {caution}",
                without_password=without_password(proxy),
                caution=caution,
            ),
        )
        for proxy in proxies
    ]


def _catalog(store: Store) -> tuple[State, str, str]:
    for path in store.sqlite_files:
        try:
            sqlite.check(path)
        except DatabaseError as error:
            return (
                "failed",
                Message("{path}: {error}", path=path.name, error=error),
                Message("Restore the home from a backup"),
            )
    return "ok", Message("the store is at version {version}", version=store.catalog.version()), ""


def _duckdb(store: Store) -> tuple[State, str, str]:
    names = [segment.name for segment in segments_in_use(store) if segment.engine == "duckdb"]
    lost = [name for name in names if not store.parquet.path(name).exists()]
    if lost:
        return (
            "failed",
            Message("{count:,} files are gone, such as {path}", count=len(lost), path=store.parquet.path(lost[0])),
            Message("Restore them from a backup"),
        )
    try:
        with tempfile.TemporaryDirectory(dir=store.home.path) as folder, store.connect() as duck:
            duck.sql("SELECT 1").to_parquet(str(Path(folder, "probe.parquet")))
    except (OSError, duckdb.Error) as error:
        return (
            "failed",
            Message("the home cannot be written: {error}", error=error),
            Message("Free some space, or mend the folder's permissions"),
        )
    return "ok", counted("{count:,} file", "{count:,} files", len(names)), ""


def _workers(store: Store, settings: WorkerSettings) -> tuple[State, str, str]:
    try:
        waiting = waiting_runs(store.home, settings)
    except StockAssetsError as error:
        return "failed", str(error), Message("Start Redis, or check the address and the password")
    workers = live_workers(store)
    if not workers:
        return "failed", Message("{waiting:,} runs wait", waiting=waiting), NO_WORKER
    return "ok", Message("{count:,} running, and {waiting:,} runs wait", count=len(workers), waiting=waiting), ""


def _live_store(store: Store, settings: Settings) -> tuple[State, str, str]:
    try:
        live = quotes_of(store.home)
        quotes = live.all()
    except StockAssetsError as error:
        return "failed", str(error), ""
    if live.trouble:
        return (
            "failed",
            live.trouble,
            Message("Start it, or remove `redis` from config.json. Quotes stay whole meanwhile"),
        )
    place = "Redis" if settings.redis.url else store.database_name
    return "ok", Message("{count:,} in {place}", count=len(quotes), place=place), ""


def _feed(feeds: DatasetFeeds, source_feed: SourceFeed) -> tuple[State, str, str]:
    dataset = feeds.dataset
    calendar = feeds.clock.calendar
    day = feeds.newest_ready_day(source_feed) if dataset.is_by_day else feeds.clock.today
    symbols = _SAMPLES.get(dataset.instrument, ())
    if not source_feed.source.is_remote:
        if feeds.watched:
            symbols = feeds.watched
        elif dataset.instrument == "stock":
            symbols = tuple(stock_names(feeds.store))[:3] or symbols
    request = FetchRequest(
        symbols[: source_feed.feed.batch or None],
        day if source_feed.feed.is_by_day else day - timedelta(days=14 if dataset.is_by_day else 120),
        day,
        calendar,
        is_probe=True,
    )
    try:
        table = source_feed.fetch(request)
    except SaveByHand as error:
        return "failed", str(error), Message("Check the network, or save the file as the line says")
    except Blocked as error:
        return "failed", str(error), Message("Wait, then lower `rate`. Runs use the other sources meanwhile")
    except Unanswered as error:
        return (
            "failed",
            str(error),
            Message("Check the network and the base URL. If it is throttling, wait, then lower `rate`"),
        )
    except NotThere as error:
        if not source_feed.source.delivers(source_feed.feed):
            return "unused", str(error), ""
        return "failed", str(error), Message("Check that the source is set up to deliver this, and has run")
    except FetchError as error:
        return "changed", str(error), _REPORT
    if not table.num_rows:
        return (
            ("changed", Message("it answered with no rows"), _REPORT)
            if dataset.is_dense
            else ("ok", Message("no rows"), "")
        )
    return _reading(feeds, source_feed, table)


def _reading(feeds: DatasetFeeds, source_feed: SourceFeed, table: pa.Table) -> tuple[State, str, str]:
    fields = [origin for origin in source_feed.feed.layout.values() if isinstance(origin, Field)]
    absent = {f.choices[0] for f in fields if not set(f.choices) & {*table.column_names, *_OPTIONAL}}
    if absent:
        return "changed", Message("its rows no longer have {absent}", absent=", ".join(sorted(absent))), _REPORT
    cleaner = cleaner_for(feeds.dataset, feeds.store, feeds.settings, feeds.clock)
    # During trading hours the latest rows are unfinished, and that is no fault of the source.
    cleaner = replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name != FINISHED.name])
    try:
        cleaner.clean([Piece(source_feed.layout, without_stamps(table))])
    except (KeyError, pa.ArrowException) as error:
        return "changed", Message("its rows cannot be mapped: {error}", error=error), _REPORT
    tallies = cleaner.tallies.values()
    if 2 * sum(tally.faulty for tally in tallies) >= max(1, sum(tally.kept for tally in tallies)):
        broken = dict.fromkeys(name for tally in tallies for name in tally.fired)
        return "changed", Message("its rows break the rules {broken}", broken=", ".join(broken)), _REPORT
    newest = max(cleaner.tallies)
    due = feeds.newest_ready_day(source_feed)
    if feeds.dataset.is_dense and feeds.dataset.is_by_day and newest < due and not feeds.store.home.is_synthetic:
        return (
            "failed",
            Message("its newest row is of {newest}, not {due}", newest=newest, due=due),
            Message("Check that the source is still being updated"),
        )
    return (
        "ok",
        count_rows(table.num_rows)
        + (Message(", the newest of {newest}", newest=newest) if feeds.dataset.is_by_day else ""),
        "",
    )
