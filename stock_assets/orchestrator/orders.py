"""Each named strategy's orders and paper account, as assets."""

from typing import Any

import dagster as dg

from stock_assets.analyzer.requirements import known_tables_of
from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.operations.alerts import announce
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.lineage import model_key
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.outcomes import cancel
from stock_assets.orchestrator.partitions import days_of
from stock_assets.orchestrator.research import described_as, result_metadata
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.sensors import is_writing, sensor_options
from stock_assets.orchestrator.shown_days import Runs, ShownDay, shown_days
from stock_assets.research.orders import as_message, obstacles
from stock_assets.research.paper import record_through, records_of, strategy_of
from stock_assets.storage.results.results import read_table
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

JOB = "orders_and_paper_accounts"


def _orders(home: Home, settings: Settings, name: str, partitions: dg.PartitionsDefinition) -> dg.AssetsDefinition:
    tables = known_tables_of(settings.strategies[name], settings)
    description = (
        f"What the paper account of `{name}` trades on the next day. The account opens on the first day that is "
        "materialized. A day is recorded once: materializing it again shows the same orders."
    )
    described = described_as(home, description, tables)
    described["deps"] += [model_key(table) for table in tables if table in settings.models]

    # One day's orders follow from the day before's, so a range must run in order.
    @dg.asset(
        key=["orders", name], partitions_def=partitions, backfill_policy=dg.BackfillPolicy.single_run(), **described
    )
    def orders(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        with home.step(context.log) as opened:
            days = days_of(context.partition_keys, opened.clock.calendar)
            runner = opened.studies()
            if not days or days[-1] > opened.clock.last_finished_day:
                cancel(context, "Orders are decided after the close of a trading day.")
            for day in (days[0], days[-1]):
                records = {record.day: record for record in record_through(runner, name, day, opened.writer.by)}
            lacking = [day for day in days if day not in records]
            if lacking:
                raise StockAssetsError(
                    Message(
                        "The account opened on {opened}, and has no record of {day}. It is never rewritten. "
                        "For that day's orders, run `stock-assets orders {name} --date {day}`.",
                        opened=min(records),
                        day=lacking[0],
                        name=name,
                    )
                )
            saved = records[days[-1]].saved
            # A real account sends its own list, and a second one could be traded by mistake.
            is_in_an_account = any(name in account.strategies for account in settings.accounts.values())
            if days[-1] == opened.clock.last_finished_day and not saved.summary["is_late"] and not is_in_an_account:
                message = as_message(saved, read_table(opened.store, saved, "orders").to_pylist())
                announce(opened.sources, {f"orders:{name}:{saved.id}": message})
        return dg.MaterializeResult(metadata=result_metadata(context, opened, saved, "orders"))

    return orders


def _paper(home: Home, name: str) -> dg.AssetsDefinition:
    description = f"The paper account of `{name}` beside a backtest on today's data, with the cause of each difference."
    described = described_as(home, description, [])
    described["deps"].append(dg.AssetKey(["orders", name]))

    @dg.asset(key=["paper", name], **described)
    def paper(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        from stock_assets.research.paper_report import paper_report

        with home.step(context.log) as opened:
            saved = paper_report(opened.studies(), name, opened.writer.by)
        return dg.MaterializeResult(metadata=result_metadata(context, opened, saved, "differences"))

    return paper


def _show_recorded_days(instance: dg.DagsterInstance, opened: OpenHome, name: str) -> None:
    """A day is green if the paper account has it, whatever a command, a wipe or a failed run has done since."""
    key = dg.AssetKey(["orders", name])
    shown = shown_days(instance, key)
    runs = Runs.read(instance, (plan.run_id for day in shown.values() for plan in day.plans), None, False)
    records = {str(record.day): record for record in records_of(opened.store, name)}
    to_withdraw: list[compat.AssetEvent] = []
    for partition, day in shown.items():
        failures = [plan for plan in day.plans if plan.run_id in runs.failed]
        to_withdraw += failures if partition in records else day.materializations
    compat.withdraw_events(instance, key, to_withdraw, is_cached=True)
    made = [
        dg.AssetMaterialization(key, partition=partition, metadata={"result": record.saved.id})
        for partition, record in records.items()
        if record.day >= opened.settings.history_start and not shown.get(partition, ShownDay()).materializations
    ]
    compat.report_materializations(instance, made)


def _sensor(home: Home, job: Any, names: list[str]) -> dg.SensorDefinition:
    @dg.sensor(
        job=job,
        description="Decides each strategy's orders once the last finished day's data is in and up to date.",
        **sensor_options(),
    )
    def orders_when_ready(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        if is_writing(context.instance):
            return dg.SkipReason("Other runs are still going.")
        with open_home(home) as opened:
            day = opened.clock.last_finished_day
            requests = []
            reasons = []
            for name in names:
                _show_recorded_days(context.instance, opened, name)
                try:
                    study = strategy_of(opened.settings, name, day)
                    if any(record.day >= day for record in records_of(opened.store, name)[-1:]):
                        continue
                    obstacle = next(obstacles(opened.studies(), study, day), None)
                except StockAssetsError as error:
                    obstacle = str(error)
                if obstacle:
                    reasons.append(f"{name}: {obstacle}")
                    continue
                # A run that fails is tried again when the data or the strategy has changed.
                key = f"{name}:{day}:{opened.store.catalog.version()}:{opened.settings.digest('strategies', 'factors')}"
                assets = [dg.AssetKey([kind, name]) for kind in ("orders", "paper")]
                requests.append(dg.RunRequest(key, partition_key=str(day), asset_selection=assets))
        return requests or dg.SkipReason(" ".join(reasons) or f"The orders after {day} are recorded.")

    return orders_when_ready


def strategy_orders(home: Home, settings: Settings, partitions: dg.PartitionsDefinition) -> dg.Definitions:
    # One that decides within the session has no orders on the evening before.
    names = [name for name, strategy in settings.strategies.items() if not strategy.at]
    if not names:
        return dg.Definitions()
    assets = [asset for name in names for asset in (_orders(home, settings, name, partitions), _paper(home, name))]
    job = dg.define_asset_job(
        JOB, assets, description="Records the strategies' paper accounts, and sends their orders as alerts."
    )
    return dg.Definitions(assets, jobs=[job], sensors=[_sensor(home, job, names)])
