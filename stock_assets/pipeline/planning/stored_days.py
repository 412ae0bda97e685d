"""Which days count as stored, so that the UI shows them green and the analyses read them."""

from collections.abc import Sequence
from datetime import date

from stock_assets.config.settings import GateSettings
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Verdict


def verdicts_on(catalog: Catalog, dataset: Dataset, days: Sequence[date]) -> list[Verdict]:
    """A dataset that is not filed by day has only its newest verdict, whatever the days are."""
    if not dataset.is_by_day:
        newest = catalog.newest_verdict(dataset.name)
        return [newest] if newest else []
    verdicts = catalog.verdicts(dataset.name, min(days), max(days)) if days else {}
    return [verdicts[day] for day in days if day in verdicts]


def stored_among(catalog: Catalog, dataset: Dataset, verdicts: Sequence[Verdict], gate: GateSettings) -> list[Verdict]:
    """A day whose newest delivery is held is still stored, if an earlier delivery of the whole day is being served."""
    rows = catalog.rows_by_day(dataset.name) if any(verdict.state == "held" for verdict in verdicts) else {}

    def is_still_served(verdict: Verdict) -> bool:
        served = rows.get(verdict.day, 0) if dataset.is_by_day else sum(rows.values())
        return verdict.state == "held" and served > 0 and not verdict.outweighs(served, gate.max_missing_pct)

    return [verdict for verdict in verdicts if verdict.is_usable or is_still_served(verdict)]
