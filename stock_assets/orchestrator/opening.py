"""Opening a home. It is done here because a refresh calls the assets of extensions, which are Dagster's."""

from collections.abc import Callable
from datetime import date, datetime

from stock_assets.config.home import Home
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import Calendar
from stock_assets.market.clock import exchange_now
from stock_assets.operations.open_home import OpenHome
from stock_assets.storage.store import Store


def open_home(home: Home, now: Callable[[], datetime] = exchange_now) -> OpenHome:
    return OpenHome(home, now, _call_asset)


def _call_asset(store: Store, calendar: Calendar, dataset: Dataset, days: list[date], version: int) -> object:
    """Dagster takes seconds to import, so that waits until an extension's table is to be computed."""
    from stock_assets.orchestrator.asset_calls import call_asset

    return call_asset(store, calendar, dataset, days, version)
