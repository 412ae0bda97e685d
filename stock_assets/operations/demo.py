"""Filling the demo's home, and keeping it supplied. Nothing here touches a day that has been tried before."""

from datetime import date

from stock_assets.datasets import dataset_named
from stock_assets.demo.tables import daily_tables, reference_tables
from stock_assets.demo.vendor import Vendor
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.run import Plan
from stock_assets.pipeline.synthetic_tables import store_synthetic
from stock_assets.storage.catalog.catalog import Catalog

# This table has rows on each day, so it shows how far the tables without files have come.
_ON_EACH_DAY = "published_valuation"


def never_tried(catalog: Catalog, days: dict[str, list[date]]) -> Plan:
    """Returns a plan for those of the days that have no verdict. The user may have mended any of the others."""
    plan = Plan()
    for name, wanted in days.items():
        tried = catalog.states(name)
        untried = [day for day in wanted if day not in tried]
        if untried:
            plan.days[name] = untried
    return plan


def store_tables_without_files(cleaning: CleaningStage, vendor: Vendor) -> None:
    """Stores the tables that ig50 has no files for, up to the last finished day."""
    catalog = cleaning.reader.store.catalog
    last = cleaning.clock.last_finished_day
    newest = catalog.newest_verdict(_ON_EACH_DAY)
    if newest and newest.day >= last:
        return
    market = vendor.market_through(last)
    frames = {
        name: rows
        for name, rows in reference_tables(vendor.market_through(vendor.first_year[-1])).items()
        if not catalog.newest_verdict(name)
    }
    daily = daily_tables(market, len(vendor.first_year))
    # That table goes last, so that a start which is cut short is finished by the next.
    for name in sorted(daily, key=_ON_EACH_DAY.__eq__):
        rows = daily[name]
        frames[name] = rows[~rows[dataset_named(name).day_column].isin(list(catalog.states(name)))]
    store_synthetic(cleaning, frames)
