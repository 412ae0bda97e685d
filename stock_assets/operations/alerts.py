"""Finding what to alert the user to. Each alert has a key, and each key is raised only once."""

import json
from collections.abc import Mapping
from datetime import datetime, time

from stock_assets.config.language import chosen_language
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
from stock_assets.text.messages import Message, joined, translated
from stock_assets.text.templates import read_templates, with_templates

_NEWS = """SELECT templates, dataset, day, state, reason, json_extract(detail, '$.coverage.failovers'),
    json_extract(detail, '$.coverage.failover_cause') FROM verdicts WHERE decided_at > ? ORDER BY day"""
# An outage of the data folder is identified by the last version that was written to the folder before it.
_STANDBY = """SELECT (SELECT max(version) FROM versions WHERE engine = 'duckdb' AND version < messages.version),
    substr(min(created_at), 1, 10)
    FROM messages WHERE sender = 'storage' AND type = 'ERROR' AND version > 0 AND created_at > ? GROUP BY 1"""
_IMPACTS = "SELECT version, summary FROM results WHERE kind = 'impact' AND created_at > ?"
_DAMAGE = "SELECT name, damage FROM segments WHERE damage IS NOT NULL"


def _from_the_store(store: Store, now: datetime) -> dict[str, str]:
    alerts: dict[str, str] = {}
    since = Provenance(now - RECENT).timestamp
    cleaned = {dataset.name for dataset in in_layer("clean")}
    with store.catalog.reading() as connection:
        for templates, name, day, state, reason, failovers, cause in connection.execute(_NEWS, [since]):
            reason, cause = with_templates([reason, cause], read_templates(templates))
            if name in cleaned and state in ("held", "lost"):
                alerts[f"{state}:{name}:{day}"] = Message(
                    "{name} is {state} on {day}: {reason}.", name=name, state=Message(state), day=day, reason=reason
                )
            if name in cleaned:
                backups = json.loads(failovers or "{}")
                if backups:
                    alerts[f"failover:{name}:{day}"] = Message(
                        "{name} failed over to {backups} on {day}: {cause}.",
                        name=name,
                        backups=joined(" and ", backups),
                        day=day,
                        cause=cause,
                    )
        for outage, day in connection.execute(_STANDBY, [since]):
            alerts[f"standby:{outage}"] = Message(
                "Storage failed over to SQLite on {day}: the data folder was unavailable.", day=day
            )
        for name, damage in connection.execute(_DAMAGE):
            alerts[f"damage:{name}"] = Message(
                "The segment {name} was found damaged: {damage}. See `stock-assets status`.", name=name, damage=damage
            )
        for version, summary in connection.execute(_IMPACTS, [since]):
            figures = json.loads(summary)
            if figures["screens_changed"] or figures["backtests_changed"]:
                alerts[f"impact:{version}"] = Message(
                    "{headline} See `stock-assets impact {version}`.",
                    headline=impact_headline(version, figures),
                    version=version,
                )
    redis = beats(store.journal).get(QUOTE_STORE)
    if redis and redis.trouble and is_alive(store, redis.process):
        alerts[f"redis:{redis.trouble}"] = Message(
            "Live quotes failed over to {database_name}. {trouble}",
            database_name=store.database_name,
            trouble=redis.trouble,
        )
    return alerts


def _given_up(sources: Sources) -> dict[str, str]:
    """Returns an alert for each day whose attempts are used up. The last attempt is given time to finish first."""
    query = "SELECT task FROM attempts WHERE count > ? GROUP BY task HAVING max(last_at) < ?"
    spent = sources.store.journal.rows(query, len(WAITS), (sources.clock.now() - WAITS[2]).isoformat())
    return {
        f"given up:{dataset.name}:{day}": Message(
            "{dataset} on {day} is given up, after {count} attempts.",
            dataset=dataset.name,
            day=day,
            count=len(WAITS) + 1,
        )
        for dataset in collected()
        if (dataset.name,) in spent
        for day in Gaps(sources.feeds(dataset)).given_up()
    }


def _stale(sources: Sources) -> dict[str, str]:
    late = {name: state for name, state in freshness(sources).items() if state.is_late}
    derived = {dataset.name for dataset in in_layer("analysis")} if primary().name in late else set()
    return {
        f"stale:{name}:{state.newest}": Message(
            "{name} is stale: it lacks {days}.", name=name, days=describe_days(state.lacking, 2)
        )
        for name, state in late.items()
        if name not in derived
    }


def _never_collected(catalog: Catalog) -> dict[str, str]:
    alerts: dict[str, str] = {}
    for dataset in collected():
        tried = catalog.newest_verdict(dataset.raw.name, "failed")
        if tried and not any(catalog.newest_verdict(dataset.raw.name, state) for state in ("published", "empty")):
            alerts[f"never:{dataset.name}"] = Message(
                "{dataset} has never been collected: {reason}.", dataset=dataset.name, reason=tried.reason
            )
    return alerts


def _digest(sources: Sources) -> dict[str, str]:
    now = sources.clock.now()
    hour = sources.settings.alerts.digest_at
    if not hour or not sources.clock.calendar.is_open(now.date()) or now < at(now.date(), time.fromisoformat(hour)):
        return {}
    key = f"digest:{now.date()}"
    if sources.store.journal.rows("SELECT 1 FROM alerts WHERE key = ?", key):
        return {}
    status = status_of(sources)
    lines: list[str] = [Message("Daily digest. {headline}", headline=status.headline)]
    lines += [
        Message("{dataset}: through {day}", dataset=dataset.dataset, day=dataset.last_day)
        + (Message(", {behind} behind", behind=dataset.behind) if dataset.behind else "")
        for dataset in status.datasets
    ]
    lines += [
        Message("{agent} is {health}: {detail}", agent=agent.agent, health=agent.health, detail=agent.detail)
        for agent in status.agents
        if agent.needs_attention
    ]
    return {key: joined("\n", lines)}


def announce(sources: Sources, others: Mapping[str, str], has_settled: bool = False) -> None:
    """Records the new alerts, and sends those that have not been sent.

    Stale and never collected datasets are reported only with `has_settled`, when catching up has had time to work.
    """
    if not sources.settings.alerts.urls:
        return
    alerts = {**others, **_from_the_store(sources.store, sources.clock.now()), **_given_up(sources), **_digest(sources)}
    alerts |= {f"extension:{extension.fault}": extension.notice for extension in broken_extensions()}
    if has_settled:
        alerts |= _stale(sources) | _never_collected(sources.store.catalog)
    language = chosen_language(sources.store.home)
    rows = [(key, translated(text, language), sources.clock.now().isoformat()) for key, text in alerts.items()]
    sources.store.journal.write(
        "INSERT INTO alerts (key, text, raised_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows
    )
    deliver(sources.store, sources.settings.alerts, sources.clock.now(), sources.settings.proxy)
