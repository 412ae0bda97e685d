"""The sensor that notices when Dagster's partitions and checks no longer say what the catalog says."""

from collections.abc import Mapping
from hashlib import sha256

import dagster as dg

from stock_assets.config import intervals
from stock_assets.config.home import Home
from stock_assets.datasets import in_layer
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat, jobs
from stock_assets.orchestrator.cached_colours import is_cache_right
from stock_assets.orchestrator.instance import enter_command_runs
from stock_assets.orchestrator.lineage import asset_datasets, asset_key
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.orchestrator.run_history import unfinished_runs
from stock_assets.orchestrator.scorecard import report_scorecard
from stock_assets.orchestrator.sensors import period, sensor_options
from stock_assets.orchestrator.tags import correlation_id
from stock_assets.pipeline.planning.attempts import WAITS


def status_sensor(home: Home, partitions: dg.PartitionsDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs.report_partitions,
        description="Has the partitions and checks put right after a command, a wipe, or a run that was cut short.",
        **sensor_options(intervals.SENSOR_SECONDS // 2),
    )
    def partition_status(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with open_home(home) as opened:
            enter_command_runs(context.instance, home)
            report_scorecard(context.instance, opened)
            counts = compat.event_counts(context.instance)
            digests = _digests(counts, opened)
            # The cursor has the digests at which the assets and their caches were last seen to be right.
            seen_right = set((context.cursor or "").split())
            settled = seen_right.intersection(digests.values())
            settled |= _drop_wrong_caches(context.instance, partitions, counts, seen_right)
            context.update_cursor(" ".join(sorted(settled)))
            changed = [name for name, digest in digests.items() if digest not in settled]
            if not changed:
                return dg.SkipReason("Up to date.")
            going = unfinished_runs(context.instance)
            if any(run.job_name == jobs.report_partitions.name for run in going):
                return dg.SkipReason("They are being put right.")
            # A run shows its own days when it ends.
            writing = opened.store.catalog.datasets_decided_by(set(map(correlation_id, going)))
            reporter = Reporter.of(context.instance, opened)
            wrong = []
            for name in (name for name in changed if name not in writing):
                report = reporter.asset(asset_datasets()[name])
                if not report.is_as_stored:
                    wrong.append(name)
                elif not report.awaits_a_run:
                    settled.add(digests[name])
            context.update_cursor(" ".join(sorted(settled)))
            if not wrong:
                return dg.SkipReason("A run is still writing." if going else "Up to date.")
            state = _digest([digests[name] for name in wrong])
            config = {"ops": {jobs.report_step.name: {"config": {"datasets": wrong}}}}
            return dg.RunRequest(f"{state}:{period(opened.clock, WAITS[1])}", config)

    return partition_status


def _drop_wrong_caches(
    instance: dg.DagsterInstance,
    partitions: dg.PartitionsDefinition,
    counts: Mapping[dg.AssetKey, object],
    seen_right: set[str],
) -> set[str]:
    """Returns the digests of those that are right. Dagster makes a dropped one again when a page next needs it."""
    right = set()
    for key, cache in compat.colour_caches(instance, partitions).items():
        digest = _digest([key, cache, counts.get(key)])
        if digest in seen_right or is_cache_right(instance, key, partitions):
            right.add(digest)
        else:
            compat.drop_colour_cache(instance, key)
    return right


def _digests(counts: Mapping[dg.AssetKey, object], opened: OpenHome) -> dict[str, str]:
    """Returns for each asset a digest of both sides. Comparing them takes far longer, and waits until this changes."""
    catalog = opened.store.catalog
    clock = opened.clock
    version = catalog.version()
    verdicts = {name: catalog.verdicts_stamp(name) for name in asset_datasets()}
    damage = catalog.value("SELECT count(*) FROM segments WHERE damage IS NOT NULL AND retired_at IS NULL")
    partitions = opened.settings.history_start, clock.last_finished_day, clock.calendar.digest_through(clock.today)
    of_analyses = [(dataset.revision, verdicts.get(dataset.name)) for dataset in in_layer("analysis")]
    digests = {}
    for name, dataset in asset_datasets().items():
        state: list[object] = [
            name,
            partitions,
            damage,
            counts.get(asset_key(dataset)),
            catalog.stamp([name], version),
            verdicts.get(name),
        ]
        if dataset.layer == "analysis":
            # Its days turn stale when anything that it reads changes.
            state += [version, of_analyses, opened.settings.analysis_digest]
        digests[name] = _digest(state)
    return digests


def _digest(state: object) -> str:
    return sha256(repr(state).encode()).hexdigest()[:16]
