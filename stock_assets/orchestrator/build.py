"""Building the Dagster definitions of a home."""

import warnings

import dagster as dg
from dagster_duckdb import DuckDBResource

from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.extensions.registry import active_extensions, broken_extensions
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import jobs, sensors
from stock_assets.orchestrator.account_folders import watched_folders
from stock_assets.orchestrator.account_orders import account_orders
from stock_assets.orchestrator.assets import DAYS_PER_RUN, DAYS_PER_SHARED_RUN, AssetBuilder
from stock_assets.orchestrator.extension_assets import extension_assets
from stock_assets.orchestrator.impact import impact_asset, trace_impact
from stock_assets.orchestrator.io_managers import io_managers
from stock_assets.orchestrator.lineage import asset_datasets
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.orders import strategy_orders
from stock_assets.orchestrator.partitions import end_in_a_holiday, trading_days
from stock_assets.orchestrator.research import launched_studies, named_studies
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.schedules import schedules
from stock_assets.orchestrator.scorecard import scorecard_asset
from stock_assets.orchestrator.status_sensor import status_sensor
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.reports.pages import page_port, workbench_url
from stock_assets.storage.store import Store


def definitions_state(store: Store, settings: Settings, clock: MarketClock) -> object:
    """Returns all that the definitions are built from. They must be built again when it changes."""
    stored = store.catalog.datasets(store.catalog.version())
    imported = [
        name
        for name, dataset in asset_datasets().items()
        if (dataset.is_imported or dataset.is_optional or dataset.is_of_accounts) and name in stored
    ]
    extensions = [extension.digest for extension in active_extensions()]
    return settings, extensions, imported, partitions_of(settings, clock)


def partitions_of(settings: Settings, clock: MarketClock) -> dg.TimeWindowPartitionsDefinition:
    end = end_in_a_holiday(clock.calendar, clock.last_finished_day)
    return trading_days(settings.history_start, clock.calendar, end)


def build_definitions(home: Home) -> dg.Definitions:
    opened = open_home(home)
    opened.check_config()
    builder = _asset_builder(opened)
    user_definitions = _own_definitions(opened, builder)
    return dg.Definitions.merge(user_definitions, dg.Definitions(extension_assets(builder, user_definitions).assets))


def extension_faults(opened: OpenHome) -> list[str]:
    """Says why each broken extension is. Some faults show only when its assets are built."""
    if not any(extension.declared.assets or extension.declared.datasets for extension in active_extensions()):
        return [extension.notice for extension in broken_extensions()]
    builder = _asset_builder(opened)
    return extension_assets(builder, _own_definitions(opened, builder)).faults


def _asset_builder(opened: OpenHome) -> AssetBuilder:
    # Backfill policies and partitioned checks warn once for each asset. Dagster's version is pinned for them.
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    warnings.filterwarnings("ignore", category=dg.PreviewWarning)
    home = opened.home
    settings = opened.settings
    catalog = opened.store.catalog
    return AssetBuilder(
        settings,
        partitions_of(settings, opened.clock),
        catalog.datasets(catalog.version()),
        home.is_synthetic,
        opened.sources.with_jobs(),
        workbench_url(settings.web, page_port(home, settings)),
        dg.BackfillPolicy.multi_run(DAYS_PER_SHARED_RUN if opened.store.is_shared else DAYS_PER_RUN),
    )


def _own_definitions(opened: OpenHome, builder: AssetBuilder) -> dg.Definitions:
    home = opened.home
    settings = opened.settings
    partitions = builder.partitions
    duckdb = {key: value for key, value in opened.store.duckdb_config().items() if key != "temp_directory"}
    resource = HomeResource(path=str(home.path), duckdb=DuckDBResource(database=":memory:", connection_config=duckdb))
    daily = jobs.daily_jobs(builder.collected)
    studies = launched_studies(home, settings)
    upkeep = [
        jobs.first_fill,
        jobs.catch_up,
        jobs.collect_requested,
        jobs.collect_lacking_minutes,
        jobs.housekeeping,
        jobs.recheck_history,
        jobs.report_partitions,
    ]
    pipeline = dg.Definitions(
        assets=[*builder.all_assets(), impact_asset, scorecard_asset],
        jobs=[*daily.values(), *upkeep, jobs.refresh_analyses, trace_impact],
        schedules=schedules(home, opened.sources, daily, partitions),
        sensors=[
            sensors.retry_sensor(home, daily, partitions),
            sensors.refresh_sensor(home),
            status_sensor(home, partitions),
            sensors.upkeep_sensor(home, list(studies.jobs or ())),
        ],
        resources={"home": resource, **io_managers()},
        # A process for each step costs two seconds, which is more than most steps take.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(
        pipeline,
        studies,
        named_studies(home, settings),
        strategy_orders(home, settings, partitions),
        account_orders(home, settings),
        watched_folders(home, settings),
    )
