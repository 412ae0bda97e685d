"""Reading a home's config.json."""

from datetime import date

from stock_assets.config.sections import validated
from stock_assets.config.settings import Settings
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.extensions.registry import active_extensions, broken_extensions, unknown_among
from stock_assets.pipeline.extensions import put_in_force, with_rules_of
from stock_assets.storage.engines.json import editing_config, read_config
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

YEARS_OF_PARTITIONS = 3
_KEYS_THAT_NAME_DATASETS = ("rules", "source_order", "whole_market", "skip_datasets", "ready_minutes_after_close")


def load_settings(store: Store, today: date) -> Settings:
    values = read_config(store.home.config)
    start = date(today.year - YEARS_OF_PARTITIONS, today.month, min(today.day, 28))
    complete = {"history_start": str(start), **values}
    settings = validated(Settings, complete)
    if settings.history_start > today:
        raise StockAssetsError(
            Message(
                "config.json: history_start, {history_start}, is in the future.", history_start=settings.history_start
            )
        )
    put_in_force(store, settings)
    cleaned = {dataset.name for dataset in in_layer("clean")}
    for key in _KEYS_THAT_NAME_DATASETS:
        known = cleaned | {"default"} if key == "source_order" else cleaned
        unknown = unknown_among(getattr(settings, key), known)
        if unknown:
            raise StockAssetsError(
                Message(
                    "config.json: {key} names {unknown!r}, which is not a cleaned dataset.",
                    key=key,
                    unknown=min(unknown),
                )
            )
    if settings.postgres.url and not store.is_shared:
        raise StockAssetsError(
            Message(
                "config.json names PostgreSQL, but the catalog is still in SQLite. Run `stock-assets move-catalog`."
            )
        )
    if complete != values and not store.home.is_read_only:
        # It is written once. If it moved with the clock, old partitions would vanish from the UI.
        with editing_config(store.home.config) as stored:
            stored.setdefault("history_start", str(start))
    return settings


def rules_of(dataset: Dataset, settings: Settings) -> list[Rule]:
    """Returns the dataset's rules, with those of the extensions and then the changes in config.json."""
    from stock_assets.cleaner.rules import rules_for

    for extension in active_extensions():
        dataset = with_rules_of(extension, dataset)
    changes = settings.rules.get(dataset.name, [])
    if broken_extensions():
        # A change may be to one of a broken extension's rules.
        known = {rule.name for rule in dataset.rules}
        changes = [change for change in changes if change.name in known or change.when]
    return rules_for(dataset, changes)
