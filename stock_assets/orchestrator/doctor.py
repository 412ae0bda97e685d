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
from stock_assets.collector.source import Ask, FetchError, NotThere, Offer
from stock_assets.collector.web.client import Unanswered
from stock_assets.collector.web.host import Blocked
from stock_assets.datasets import collected
from stock_assets.datasets.batches import Field, Piece
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.broker import waiting_runs
from stock_assets.orchestrator.heartbeat import NO_WORKER, live_workers
from stock_assets.orchestrator.live import stock_names
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.cleaning import cleaner_for
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.storage import sqlite
from stock_assets.storage.database import DatabaseError
from stock_assets.storage.integrity import segments_in_use
from stock_assets.storage.live import quotes_of

DEADLINE_SECONDS = 50
# Old and large, so that every source has them. A STAR stock is among them because its units differ.
_SAMPLES = {"stock": ("600000.SH", "000001.SZ", "688981.SH"), "index": ("000001.SH",), "fund": ("510300.SH",), "": ()}
# Fields that a vendor's own examples sometimes lack.
_OPTIONAL = {"n", "zs", "ud", "e", "zd", "zde", "pgjg", "PLACING_RATIO", "ISSUE_PRICE"}
_REPORT = "Upgrade stock-assets, or report this line. Until then, put another source first in `source_order`"

State = Literal["ok", "unused", "changed", "failed"]


@dataclass(frozen=True)
class Diagnosis:
    part: str
    state: State
    finding: str
    advice: str = ""


def diagnose(platform: Platform) -> list[Diagnosis]:
    """The probes run side by side, under the usual rate limits."""
    probes: dict[str, Callable[[], tuple[State, str, str]]] = {
        "postgres" if platform.store.is_shared else "sqlite": partial(_catalog, platform),
        "duckdb": partial(_duckdb, platform),
        "live quotes": partial(_live_store, platform),
    }
    if platform.settings.workers.broker_url:
        probes["workers"] = partial(_workers, platform)
    own, unused = list(probes), []
    for source in platform.sources:
        source.be_brief()
        source.is_probed = True
    for supply in (Supply(platform, dataset) for dataset in collected()):
        if why := supply.why_not:
            unused.append(Diagnosis(supply.dataset.name, "unused", why))
        if supply.dataset.name not in platform.settings.skip_datasets:
            probes |= {
                f"{offer.layout} {supply.dataset.name}": partial(_feed, supply, offer) for offer in supply.all_offers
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
        f"no answer within {DEADLINE_SECONDS} seconds",
        "Try again when no run is using the source",
    )
    names = [*own, *sorted(probes.keys() - own)]
    return [*(Diagnosis(name, *results.get(name, late)) for name in names), *unused]


def _catalog(platform: Platform) -> tuple[State, str, str]:
    for path in platform.store.sqlite_files:
        try:
            sqlite.check(path)
        except DatabaseError as error:
            return "failed", f"{path.name}: {error}", "Restore the home from a backup"
    return "ok", f"the store is at version {platform.store.catalog.version()}", ""


def _duckdb(platform: Platform) -> tuple[State, str, str]:
    store = platform.store
    names = [segment.name for segment in segments_in_use(store) if segment.engine == "duckdb"]
    if lost := [name for name in names if not store.parquet.path(name).exists()]:
        return (
            "failed",
            f"{len(lost):,} files are gone, such as {store.parquet.path(lost[0])}",
            "Restore them from a backup",
        )
    try:
        with tempfile.TemporaryDirectory(dir=platform.home.path) as folder, store.connect() as duck:
            duck.sql("SELECT 1").to_parquet(str(Path(folder, "probe.parquet")))
    except (OSError, duckdb.Error) as error:
        return "failed", f"the home cannot be written: {error}", "Free some space, or mend the folder's permissions"
    return "ok", f"{len(names):,} files", ""


def _workers(platform: Platform) -> tuple[State, str, str]:
    try:
        waiting = waiting_runs(platform)
    except StockAssetsError as error:
        return "failed", str(error), "Start Redis, or check the address and the password"
    if not (workers := live_workers(platform.store)):
        return "failed", f"{waiting:,} runs wait", NO_WORKER
    return "ok", f"{len(workers):,} running, and {waiting:,} runs wait", ""


def _live_store(platform: Platform) -> tuple[State, str, str]:
    try:
        quotes = (store := quotes_of(platform.home)).all()
    except StockAssetsError as error:
        return "failed", str(error), ""
    if store.trouble:
        return "failed", store.trouble, "Start it, or remove `redis` from config.json. Quotes stay whole meanwhile"
    place = "Redis" if platform.settings.redis.url else platform.store.database_name
    return "ok", f"{len(quotes):,} in {place}", ""


def _feed(supply: Supply, offer: Offer) -> tuple[State, str, str]:
    platform, dataset, calendar = supply.platform, supply.dataset, supply.platform.calendar
    day = supply.newest_ready_day(offer) if dataset.is_by_day else platform.clock().date()
    symbols = _SAMPLES[dataset.instrument]
    if not offer.source.is_remote:
        symbols = (
            supply.watched or tuple(stock_names(platform))[:3] if dataset.instrument == "stock" else supply.watched
        ) or symbols
    ask = Ask(
        symbols[: offer.feed.batch or None],
        day - timedelta(days=14 if dataset.is_by_day else 120),
        day,
        calendar,
        is_probe=True,
    )
    try:
        table = offer.fetch(ask)
    except Blocked as error:
        return "failed", str(error), "Wait, then lower `rate`. Runs use the other sources meanwhile"
    except Unanswered as error:
        return "failed", str(error), "Check the network and the base URL. If it is throttling, wait, then lower `rate`"
    except NotThere as error:
        return "failed", str(error), "Check that the source is set up to deliver this, and has run"
    except FetchError as error:
        return "changed", str(error), _REPORT
    if not table.num_rows:
        return ("changed", "it answered with no rows", _REPORT) if dataset.is_dense else ("ok", "no rows", "")
    return _reading(supply, offer, table)


def _reading(supply: Supply, offer: Offer, table: pa.Table) -> tuple[State, str, str]:
    fields = [origin for origin in offer.feed.layout.values() if isinstance(origin, Field)]
    if absent := {f.choices[0] for f in fields if not set(f.choices) & {*table.column_names, *_OPTIONAL}}:
        return "changed", f"its rows no longer have {', '.join(sorted(absent))}", _REPORT
    cleaner = cleaner_for(supply.platform, supply.dataset)
    # During trading hours, the latest rows are rightly unfinished.
    cleaner = replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name != "finished"])
    try:
        cleaner.clean([Piece(offer.layout, without_stamps(table))])
    except (KeyError, pa.ArrowException) as error:
        return "changed", f"its rows cannot be mapped: {error}", _REPORT
    tallies = cleaner.tallies.values()
    if 2 * sum(tally.faulty for tally in tallies) >= max(1, sum(tally.kept for tally in tallies)):
        broken = dict.fromkeys(name for tally in tallies for name in tally.fired)
        return "changed", f"its rows break the rules {', '.join(broken)}", _REPORT
    newest, due = max(cleaner.tallies), supply.newest_ready_day(offer)
    if supply.dataset.is_dense and supply.dataset.is_by_day and newest < due and not supply.platform.home.is_synthetic:
        return "failed", f"its newest row is of {newest}, not {due}", "Check that the source is still being updated"
    return "ok", f"{table.num_rows:,} rows" + (f", the newest of {newest}" if supply.dataset.is_by_day else ""), ""
