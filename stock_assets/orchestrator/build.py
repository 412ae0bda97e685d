"""Building the Dagster definitions of a home."""

import warnings

import dagster as dg
from dagster_duckdb import DuckDBResource

from stock_assets.home import Home
from stock_assets.orchestrator.assets import AssetBuilder
from stock_assets.orchestrator.partitions import trading_days
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.research import research_definitions
from stock_assets.orchestrator.resources import HomeResource, StoreIOManager
from stock_assets.orchestrator.scorecard import scorecard_asset
from stock_assets.orchestrator.sensors import (
    daily_jobs,
    daily_sensor,
    refresh_analyses,
    refresh_sensor,
    status_sensor,
)
from stock_assets.orchestrator.tracing import impact_asset, trace_impact
from stock_assets.orchestrator.upkeep import upkeep_definitions


def build_definitions(home: Home) -> dg.Definitions:
    # Backfill policies and partitioned checks warn once for each asset. Dagster's version is pinned for them.
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    platform = Platform(home)
    platform.check_config()
    config = {key: value for key, value in platform.store.duckdb_config().items() if key != "temp_directory"}
    resource = HomeResource(path=str(home.path), duckdb=DuckDBResource(database=":memory:", connection_config=config))
    jobs = daily_jobs()
    pipeline = dg.Definitions(
        assets=[*AssetBuilder(platform, trading_days(platform)).all_assets(), impact_asset, scorecard_asset],
        jobs=[*jobs, refresh_analyses, trace_impact],
        sensors=[daily_sensor(resource, jobs), refresh_sensor(resource), status_sensor(resource)],
        resources={
            "home": resource,
            **{f"{engine}_store": StoreIOManager(home=resource) for engine in ("duckdb", "sqlite")},
        },
        # A process for each step costs two seconds, which is more than most steps take.
        executor=dg.in_process_executor,
    )
    research = research_definitions(platform, resource)
    studies = [job for job in research.jobs or () if job.name.startswith("run_")]
    return dg.Definitions.merge(pipeline, research, upkeep_definitions(resource, studies))
