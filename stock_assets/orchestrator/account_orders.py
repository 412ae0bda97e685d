"""The evening's orders of each real account that has strategies, as an asset."""

from hashlib import sha256
from typing import Any

import dagster as dg

from stock_assets.config.home import Home
from stock_assets.config.settings import Settings
from stock_assets.datasets import account_daily
from stock_assets.operations.alerts import announce
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.assets import ACCOUNTS_GROUP
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.research import described_as, result_metadata
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.sensors import is_writing, sensor_options
from stock_assets.research.accounts import orders
from stock_assets.research.accounts.strategies import strategies_for
from stock_assets.research.orders import as_message
from stock_assets.storage.results.results import read_table
from stock_assets.text.errors import StockAssetsError

_LAYER = "account_orders"


def _asset(home: Home, settings: Settings, account: str) -> dg.AssetsDefinition:
    description = f"What the real account `{account}` is to trade on the next day. Nothing is sent to a broker."
    described = described_as(home, description, [account_daily.DATASET.name])
    described["group_name"] = ACCOUNTS_GROUP
    described["deps"] += [dg.AssetKey(["orders", name]) for name in settings.accounts[account].strategies]

    @dg.asset(key=[_LAYER, account], **described)
    def of_account(context: dg.AssetExecutionContext, home: HomeResource) -> dg.MaterializeResult:
        with home.step(context.log) as opened:
            runner = opened.studies()
            saved = orders.account_orders(runner, opened.writer, strategies_for(runner, account, {}))
            lines = read_table(opened.store, saved, "orders").to_pylist()
            # The same list is announced once, however often it is worked out.
            digest = sha256(repr(lines).encode()).hexdigest()[:10]
            announce(opened.sources, {f"{_LAYER}:{account}:{saved.summary['day']}:{digest}": as_message(saved, lines)})
        return dg.MaterializeResult(metadata=result_metadata(context, opened, saved, "orders"))

    return of_account


def _request(opened: OpenHome, account: str) -> dg.RunRequest | str:
    """Returns the run, or else why there is none."""
    runner = opened.studies()
    version = opened.store.catalog.version()
    try:
        strategies = strategies_for(runner, account, {})
        records = orders.ledger_to_trade_on(runner, strategies, version)[0]
    except StockAssetsError as error:
        return f"{account}: {error}"
    if (records.orders["trade_date"] >= strategies.day).any():
        return f"{account}: The orders after {strategies.day} are recorded."
    # A run that fails is tried again when the data or the settings have changed.
    key = f"{account}:{strategies.day}:{version}:{opened.settings.digest('accounts', 'strategies', 'factors')}"
    return dg.RunRequest(key, asset_selection=[dg.AssetKey([_LAYER, account])])


def _sensor(home: Home, job: Any, accounts: list[str]) -> dg.SensorDefinition:
    @dg.sensor(
        job=job,
        description="Decides each real account's orders once the day's data and its statement are in.",
        **sensor_options(),
    )
    def account_orders_when_ready(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        if is_writing(context.instance):
            return dg.SkipReason("Other runs are still going.")
        with open_home(home) as opened:
            outcomes = [_request(opened, account) for account in accounts]
        requests = [outcome for outcome in outcomes if isinstance(outcome, dg.RunRequest)]
        return requests or dg.SkipReason(" ".join(map(str, outcomes)))

    return account_orders_when_ready


def account_orders(home: Home, settings: Settings) -> dg.Definitions:
    accounts = [name for name, account in settings.accounts.items() if account.strategies]
    if not accounts:
        return dg.Definitions()
    assets = [_asset(home, settings, account) for account in accounts]
    job = dg.define_asset_job("orders_for_accounts", assets, description="Sends the real accounts' orders as alerts.")
    return dg.Definitions(assets, jobs=[job], sensors=[_sensor(home, job, accounts)])
