"""The tables that extensions declare, in the form that the built-in ones have."""

from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256
from typing import Any, cast

from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE, VALID_SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Facts
from stock_assets.extensions import declarations
from stock_assets.extensions.registry import Extensions, LoadedExtension
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Tables = Mapping[str, Dataset]


def datasets_of(extensions: Extensions, built_in: Tables) -> dict[str, Dataset]:
    """Returns the extensions' tables. It raises if anything that they declare does not fit the others."""
    _require_distinct_names(extensions)
    user_tables = {
        table.name: _converted(table, extension) for extension in extensions for table in extension.declared.datasets
    }
    user_tables |= {name: signal_dataset(name) for extension in extensions for name in extension.signals}
    known = {**built_in, **user_tables}
    try:
        TopologicalSorter({name: dataset.inputs for name, dataset in user_tables.items()}).prepare()
    except CycleError as error:
        raise StockAssetsError(
            Message("Extensions' tables read one another in a circle: {tables}.", tables=", ".join(error.args[1]))
        ) from None
    for extension in extensions:
        try:
            user_tables |= {
                table.name: _with_inputs(user_tables[table.name], known) for table in extension.declared.datasets
            }
            _check_references(extension.declared, known)
        except StockAssetsError as error:
            raise StockAssetsError(
                Message("In the extension {extension}: {error}", extension=extension.name, error=error)
            ) from None
    return user_tables


def signal_dataset(name: str) -> Dataset:
    columns = (SYMBOL, TRADE_DATE, Column("value", "DOUBLE", "The signal, as it was known after the day's close"))
    description = f"Your signal {name}. Formulas read it by that name."
    return Dataset(name, description, columns, ("symbol", "trade_date"), is_imported=True, is_signal=True)


def _require_distinct_names(extensions: Extensions) -> None:
    for what, option in (("table", "datasets"), ("source", "sources"), ("field", "fields")):
        names = [item.name.lower() for extension in extensions for item in getattr(extension.declared, option)]
        signals = [name for extension in extensions for name in extension.signals if what != "source"]
        declarations.require_distinct(f"The extensions and signals declare the {what}", [*names, *signals])


def _converted(table: declarations.Dataset, extension: LoadedExtension) -> Dataset:
    has_symbol = "symbol" in table.key
    declared = [
        Column(column.name, cast(Any, column.type), column.description, column.unit) for column in table.columns
    ]
    columns = (SYMBOL, TRADE_DATE, *declared) if has_symbol else (TRADE_DATE, *declared)
    dataset = Dataset(
        table.name,
        table.description,
        columns,
        tuple(table.key),
        engine=cast(Any, table.engine),
        instrument="stock" if has_symbol else "",
    )
    if not table.inputs:
        rules = tuple(rule for rule in DAILY_RULES if has_symbol or rule is not VALID_SYMBOL)
        return replace(dataset, columns=(*columns, SOURCE), rules=rules)
    revision = int(sha256(f"{extension.digest} {table.revision}".encode()).hexdigest()[:12], 16)
    inputs = tuple(dict.fromkeys(table.inputs))
    return replace(
        dataset, layer="analysis", inputs=inputs, lookback=table.lookback, is_users_asset=True, revision=revision
    )


def _with_inputs(dataset: Dataset, known: Tables) -> Dataset:
    """Returns the dataset with its inputs split into those that are filed by day and those that are not.

    A table that is not filed by day affects every day, so any change to it makes them all stale.
    """
    read = [_stored(name, known, Message("The table {dataset} reads", dataset=dataset.name)) for name in dataset.inputs]
    by_day = [table.name for table in read if table.is_by_day]
    whole = [table.name for table in read if not table.is_by_day]
    if whole and not by_day:
        raise StockAssetsError(
            Message("The table {dataset} needs an input with rows for each day, such as kline.", dataset=dataset.name)
        )
    facts = " UNION ALL ".join(
        f"SELECT DATE '1990-01-01' AS first_day, NULL::DATE AS last_day, t::VARCHAR AS fact FROM {name} t"
        for name in whole
    )
    return replace(
        dataset, inputs=tuple(by_day), consults=tuple(whole), facts=(Facts(facts, tuple(whole)),) if whole else ()
    )


def _stored(name: str, known: Tables, who: str) -> Dataset:
    dataset = known.get(name)
    if dataset and dataset.query:
        raise StockAssetsError(
            Message(
                "{who} {name}, which is a view. Use what it is made from: {inputs}.",
                who=who,
                name=name,
                inputs=", ".join(dataset.inputs),
            )
        )
    if not dataset or dataset.layer not in ("clean", "analysis"):
        names = sorted(table.name for table in known.values() if table.layer in ("clean", "analysis"))
        raise StockAssetsError(
            Message(
                "{who} {name!r}, which is not among the tables: {names}.", who=who, name=name, names=", ".join(names)
            )
        )
    return dataset


def _check_references(extension: declarations.Extension, known: Tables) -> None:
    for rule in extension.rules:
        if _stored(rule.table, known, f"The rule {rule.name} is for").layer != "clean":
            raise StockAssetsError(
                Message(
                    "The rule {rule} is for {table}, which is computed and not cleaned.",
                    rule=rule.name,
                    table=rule.table,
                )
            )
    for source in extension.sources:
        for name in source.feeds:
            dataset = _stored(name, known, Message("The source {source} delivers", source=source.name))
            is_daily = dataset.history == "daily" and dataset.day_column == "trade_date"
            if dataset.layer != "clean" or dataset.is_imported or not is_daily:
                raise StockAssetsError(
                    Message(
                        "The source {source} delivers {name}, which is not collected by day.",
                        source=source.name,
                        name=name,
                    )
                )
    for field in extension.fields:
        dataset = _stored(field.table, known, Message("The field {field} reads", field=field.name))
        if set(dataset.key) not in ({"symbol", "trade_date"}, {"trade_date"}):
            raise StockAssetsError(
                Message(
                    "The field {field} reads {dataset}, which can have several rows for a stock on a day.",
                    field=field.name,
                    dataset=dataset.name,
                )
            )
        numbers = [column.name for column in dataset.columns if column.type in ("DOUBLE", "BIGINT", "BOOLEAN")]
        if field.column not in numbers:
            raise StockAssetsError(
                Message(
                    "The field {field} reads {column!r}. The numbers of {dataset} are: {numbers}.",
                    field=field.name,
                    column=field.column,
                    dataset=dataset.name,
                    numbers=", ".join(numbers),
                )
            )
