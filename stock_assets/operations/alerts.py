"""Finding what to alert the user to. Each alert has a key, and each key is raised only once."""

import json
from collections.abc import Mapping
from datetime import datetime, time

from stock_assets.datasets import collected, in_layer, primary
from stock_assets.extensions.registry import broken_extensions
from stock_assets.market.calendar import describe_days
from stock_assets.market.clock import at
from stock_assets.operations.health import freshness
from stock_assets.operations.notifications import RECENT, deliver
from stock_assets.operations.status import status_of
from stock_assets.pipeline.live_quotes import QUOTE_STORE
from stock_assets.pipeline.planning.attempts import WAITS
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.heartbeat import beats
from stock_assets.pipeline.workers.processes import is_alive
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.results.results import impact_headline
from stock_assets.storage.store import Store

_NEWS = """SELECT dataset, day, state, reason, json_extract(detail, '$.coverage.failovers'),
    json_extract(detail, '$.coverage.failover_cause') FROM verdicts WHERE decided_at > ? ORDER BY day"""
# An outage of the data folder is identified by the last version that was written to the folder before it.
_STANDBY = """SELECT (SELECT max(version) FROM versions WHERE engine = 'duckdb' AND version < messages.version),
    substr(min(created_at), 1, 10)
    FROM messages WHERE sender = 'storage' AND type = 'ERROR' AND version > 0 AND created_at > ? GROUP BY 1"""
_IMPACTS = "SELECT version, summary FROM results WHERE kind = 'impact' AND created_at > ?"
_DAMAGE = "SELECT name, damage FROM segments WHERE damage IS NOT NULL"


def _from_the_store(store: Store, now: datetime) -> dict[str, str]:
    found = {}
    since = Provenance(now - RECENT).timestamp
    cleaned = {dataset.name for dataset in in_layer("clean")}
    with store.catalog.reading() as connection:
        for name, day, state, reason, failovers, cause in connection.execute(_NEWS, [since]):
            if name in cleaned and state in ("held", "lost"):
                found[f"{state}:{name}:{day}"] = f"{name} is {state} on {day}: {reason}."
            if name in cleaned:
                backups = json.loads(failovers or "{}")
                if backups:
                    found[f"failover:{name}:{day}"] = (
                        f"{name} failed over to {' and '.join(backups)} on {day}: {cause}."
                    )
        for outage, day in connection.execute(_STANDBY, [since]):
            found[f"standby:{outage}"] = f"Storage failed over to SQLite on {day}: the data folder was unavailable."
        for name, damage in connection.execute(_DAMAGE):
            found[f"damage:{name}"] = f"The segment {name} was found damaged: {damage}. See `stock-assets status`."
        for version, summary in connection.execute(_IMPACTS, [since]):
            figures = json.loads(summary)
            if figures["screens_changed"] or figures["backtests_changed"]:
                found[f"impact:{version}"] = f"{impact_headline(version, figures)} See `stock-assets impact {version}`."
    redis = beats(store.journal).get(QUOTE_STORE)
    if redis and redis.trouble and is_alive(store, redis.process):
        found[f"redis:{redis.trouble}"] = f"Live quotes failed over to {store.database_name}. {redis.trouble}"
    return found


def _given_up(sources: Sources) -> dict[str, str]:
    """Returns an alert for each day whose attempts are used up. The last attempt is given time to finish first."""
    query = "SELECT task FROM attempts WHERE count > ? GROUP BY task HAVING max(last_at) < ?"
    spent = sources.store.journal.rows(query, len(WAITS), (sources.clock.now() - WAITS[2]).isoformat())
    return {
        f"given up:{dataset.name}:{day}": f"{dataset.name} on {day} is given up, after {len(WAITS) + 1} attempts."
        for dataset in collected()
        if (dataset.name,) in spent
        for day in Gaps(sources.feeds(dataset)).given_up()
    }


def _stale(sources: Sources) -> dict[str, str]:
    late = {name: each for name, each in freshness(sources).items() if each.is_late}
    derived = {dataset.name for dataset in in_layer("analysis")} if primary().name in late else set()
    return {
        f"stale:{name}:{each.newest}": f"{name} is stale: it lacks {describe_days(each.lacking, 2)}."
        for name, each in late.items()
        if name not in derived
    }


def _never_collected(catalog: Catalog) -> dict[str, str]:
    found = {}
    for dataset in collected():
        tried = catalog.newest_verdict(dataset.raw.name, "failed")
        if tried and not any(catalog.newest_verdict(dataset.raw.name, state) for state in ("published", "empty")):
            found[f"never:{dataset.name}"] = f"{dataset.name} has never been collected: {tried.reason}."
    return found


def _digest(sources: Sources) -> dict[str, str]:
    now = sources.clock.now()
    hour = sources.settings.alerts.digest_at
    if not hour or not sources.clock.calendar.is_open(now.date()) or now < at(now.date(), time.fromisoformat(hour)):
        return {}
    key = f"digest:{now.date()}"
    if sources.store.journal.rows("SELECT 1 FROM alerts WHERE key = ?", key):
        return {}
    status = status_of(sources)
    lines = [f"Daily digest. {status.headline}"]
    lines += [
        f"{each.dataset}: through {each.last_day}" + (f", {each.behind} behind" if each.behind else "")
        for each in status.datasets
    ]
    lines += [f"{each.agent} is {each.health}: {each.detail}" for each in status.agents if each.needs_attention]
    return {key: "\n".join(lines)}


def announce(sources: Sources, others: Mapping[str, str], has_settled: bool = False) -> None:
    """Records the new alerts, and sends those that have not been sent.

    Stale and never collected datasets are reported only with `has_settled`, when catching up has had time to work.
    """
    if not sources.settings.alerts.urls:
        return
    found = {**others, **_from_the_store(sources.store, sources.clock.now()), **_given_up(sources), **_digest(sources)}
    found |= {f"extension:{extension.fault}": extension.notice for extension in broken_extensions()}
    if has_settled:
        found |= _stale(sources) | _never_collected(sources.store.catalog)
    rows = [(key, text, sources.clock.now().isoformat()) for key, text in found.items()]
    sources.store.journal.write(
        "INSERT INTO alerts (key, text, raised_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows
    )
    deliver(sources.store, sources.settings.alerts, sources.clock.now(), sources.settings.proxy)
