"""Putting a home's extensions in force. One that is broken is left out, and costs only what it would have added."""

from dataclasses import replace

from stock_assets.config.settings import RuleSettings, Settings
from stock_assets.datasets import built_in_datasets
from stock_assets.datasets.declaration import Dataset
from stock_assets.datasets.from_extensions import datasets_of
from stock_assets.extensions.loading import load_extensions
from stock_assets.extensions.registry import Extensions, LoadedExtension, activate, broken, of_signals
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def put_in_force(store: Store, settings: Settings, *new_signals: str) -> None:
    """Makes the tables and fields of the extensions and the signals known, to this process and to the store."""
    extensions = load_extensions(settings.extensions, store.home.extensions)
    names = {name for name, table in store.tables.items() if table.is_signal}
    for name in {*settings.models, *new_signals} - names:
        from stock_assets.pipeline.signal_names import require_free

        require_free(name, store, settings)
        names.add(name)
    signals = of_signals(*sorted(names))
    try:
        _declare(store, extensions + signals)
    except StockAssetsError:
        _declare(store, signals)
        extensions = _with_misfits_broken(store, extensions, signals)
    activate(extensions + signals)


def _with_misfits_broken(store: Store, extensions: Extensions, signals: Extensions) -> Extensions:
    """Adds the extensions one by one. One may read another's table, so those that fail are tried again."""
    accepted: list[LoadedExtension] = []
    faults: dict[LoadedExtension, str] = {}
    for _ in extensions:
        for extension in (extension for extension in extensions if extension not in accepted):
            try:
                _declare(store, (*accepted, extension, *signals))
                accepted.append(extension)
            except StockAssetsError as error:
                faults[extension] = str(error)
    return tuple(
        extension if extension in accepted else broken(extension.name, faults[extension]) for extension in extensions
    )


def _declare(store: Store, extensions: Extensions) -> None:
    user_tables = datasets_of(extensions, built_in_datasets())
    known = built_in_datasets() | user_tables
    for extension in extensions:
        for table in {rule.table for rule in extension.declared.rules}:
            with_rules_of(extension, known[table])
    store.declare(user_tables.values())


def with_rules_of(extension: LoadedExtension, dataset: Dataset) -> Dataset:
    """Returns the dataset with the rules that the extension adds to it."""
    user_rules = [
        RuleSettings.model_validate(
            {"name": rule.name, "when": rule.when, "action": rule.action, "description": rule.description or None}
        )
        for rule in extension.declared.rules
        if rule.table == dataset.name
    ]
    if not user_rules:
        return dataset
    from stock_assets.cleaner.rules import rules_for

    return replace(
        dataset,
        rules=tuple(rules_for(dataset, user_rules, Message("The extension {extension}", extension=extension.name))),
    )
