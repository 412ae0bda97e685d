"""The jobs: one that collects each dataset, and those that fill gaps, refresh, report and keep house."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from stock_assets.datasets import dataset_named, of_market, primary, security_list
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import ONE_DAY
from stock_assets.operations.housekeeping import keep_house
from stock_assets.operations.setup.discovery import find_tdx
from stock_assets.operations.setup.state import saved_state, state_for
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.lineage import asset_datasets, asset_key
from stock_assets.orchestrator.outcomes import bulk_step
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.run_history import delete_old_runs
from stock_assets.orchestrator.tags import IN_BACKGROUND, PRIORITY_TAG, REQUEST_TAG, UNPUBLISHED_TAG, is_automatic
from stock_assets.pipeline.catch_up import fill
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.data_requests import open_requests, serve_request
from stock_assets.pipeline.minute_requests import collect_minutes
from stock_assets.pipeline.planning.attempts import note_sole_attempt
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.planning.timetable import job_name
from stock_assets.pipeline.recheck import recheck
from stock_assets.research.lacking_minutes import lacked_by, of_named_strategies
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import counted

# A sensor puts this on a run to say what the run is an attempt at. The attempt counts once the run has started.
ATTEMPT_TAG = "stock_assets/attempt"


def daily_job(dataset: Dataset) -> Any:
    """Each dataset has its own job, because each is published at its own time and fails on its own."""
    cleaned = [dataset]
    analyses = []
    description = f"Collects, cleans and stores {dataset.name}."
    if dataset.is_primary:
        cleaned = [security_list(), dataset]
        description = "Collects, cleans, stores and analyses a day's bars."
        analyses = [dataset for dataset in of_market("analysis") if not dataset.is_users_asset]
    keys = [asset_key(table) for table in (*(table.raw for table in cleaned), *cleaned, *analyses)]
    return dg.define_asset_job(job_name(dataset), keys, description=description)


def daily_jobs(datasets: Iterable[Dataset]) -> dict[str, Any]:
    return {dataset.name: daily_job(dataset) for dataset in datasets}


@dg.op(config_schema={"dataset": dg.Field(str, default_value=primary().name)})
def catch_up_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        dataset = dataset_named(context.op_config["dataset"])
        gaps = Gaps(opened.sources.feeds(dataset))
        is_retry = bool(context.run.parent_run_id)
        # A retry, or a launch by hand, does not wait between attempts.
        days = gaps.due() if is_automatic(context.run) and not is_retry else gaps.days
        fill(opened.ingest, dataset, days, is_retry)


@dg.job(description="Collects the past days that a dataset lacks.", tags=IN_BACKGROUND)
def catch_up() -> None:
    catch_up_step()


@dg.op
def first_fill_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        note_sole_attempt(opened.store.journal, "setup", "", opened.clock.now())
        state = state_for(opened.sources, tdx=None if saved_state(opened.home) else find_tdx())
        errors = opened.setup(state).run().errors
        if errors:
            raise StockAssetsError("\n".join(errors))


@dg.job(description="Fills a new home with years of data, as `stock-assets setup` does.", tags=IN_BACKGROUND)
def first_fill() -> None:
    first_fill_step()


@dg.op
def collect_requested_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        for request in open_requests(opened.store.journal):
            if request.id == context.run.tags.get(REQUEST_TAG, request.id):
                serve_request(opened.ingest, request)
        opened.refresh()


@dg.job(description="Collects the bars that an analysis has asked for, and refreshes the analyses.")
def collect_requested() -> None:
    collect_requested_step()


@dg.op
def refresh_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        attempt = context.run.tags.get(ATTEMPT_TAG)
        if attempt:
            note_sole_attempt(opened.store.journal, "refresh", attempt, opened.clock.now())
        opened.refresh()


@dg.job(description="Recomputes the analyses that are missing or stale.", tags={PRIORITY_TAG: "3"})
def refresh_analyses() -> None:
    refresh_step()


@dg.op
def recheck_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        day = opened.clock.last_finished_day
        note_sole_attempt(opened.store.journal, "recheck", str(day), opened.clock.now())
        recheck(opened.cleaning, day - ONE_DAY)


@dg.job(description="Reads the last days' bars again, and some stocks' whole history.", tags=IN_BACKGROUND)
def recheck_history() -> None:
    recheck_step()


@dg.op
def minutes_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        note_sole_attempt(opened.store.journal, "minutes", str(opened.clock.today), opened.clock.now())
        backtests = of_named_strategies(opened.store, opened.settings)
        outcome = collect_minutes(opened.cleaning, lacked_by(opened.store, backtests))
        context.log.info(f"Stored the minute bars of {outcome.stored:,} of {outcome.wanted:,} stock-days")


@dg.job(description="Collects the minute bars that the named strategies' backtests lacked.", tags=IN_BACKGROUND)
def collect_lacking_minutes() -> None:
    minutes_step()


@dg.op
def housekeeping_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with bulk_step(context, home) as opened:
        note_sole_attempt(opened.store.journal, "housekeeping", str(opened.clock.today), opened.clock.now())
        keep_house(opened.cleaning, opened.analysis)
        days = opened.settings.retention.run_days
        if days:
            deleted = delete_old_runs(Reporter.of(context.instance, opened, context.run), days)
            context.log.info(f"Deleted {counted('{count:,} old run', '{count:,} old runs', deleted)}")


@dg.job(description="Checks and mends files, compacts, and lets go of what is old.", tags={PRIORITY_TAG: "1"})
def housekeeping() -> None:
    housekeeping_step()


@dg.op(config_schema={"datasets": dg.Field([str], is_required=False, description="By default, all of them.")})
def report_step(context: dg.OpExecutionContext, home: HomeResource) -> None:
    with home.step(context.log) as opened:
        datasets = asset_datasets()
        names = context.op_config.get("datasets", datasets)
        reporter = Reporter.of(context.instance, opened, context.run, run_fails=True)
        turned_red = reporter.show(datasets[name] for name in names if name in datasets)
    if turned_red:
        context.instance.add_run_tags(context.run.run_id, {UNPUBLISHED_TAG: "true"})
        raise compat.PlainFailure(opened.home.named_in("\n".join(describe_unpublished(turned_red))))


@dg.job(
    description="Makes the partitions and checks say what the catalog says. It fails if that turns a day red.",
    tags={PRIORITY_TAG: "4"},
)
def report_partitions() -> None:
    report_step()
