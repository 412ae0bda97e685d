"""The sources that extensions declare, in the form that the built-in ones have."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote, quote_plus

import pyarrow as pa

from stock_assets.collector.records import filed
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest, Source
from stock_assets.datasets import built_in_datasets, dataset_named
from stock_assets.datasets.batches.columns import days_of, symbols_of, with_index_as_columns
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.datasets.declaration import Dataset
from stock_assets.extensions import declarations
from stock_assets.extensions.registry import Extensions
from stock_assets.extensions.user_code import running
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Unless `source_order` says otherwise, the built-in sources are asked first.
RANK = 100


class ExtensionSource(Source):
    declared: ClassVar[declarations.Source]

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        absent = [key for key in self.declared.settings if key not in entry]
        if absent:
            raise StockAssetsError(
                Message("config.json: sources.{name} needs the key `{absent}`.", name=self.name, absent=absent[0])
            )
        self.entry = entry

    @classmethod
    def works_without_setup(cls) -> bool:
        return not cls.declared.settings

    def without_secrets(self, message: str) -> str:
        """Hides the source's settings in a message.

        Any of them may be a token, and a library's error often repeats the URL that held it.
        """
        for key, value in sorted(self.entry.items(), key=lambda item: -len(str(item[1]))):
            if isinstance(value, str) and value:
                for spelling in (value, quote(value), quote_plus(value)):
                    message = message.replace(spelling, f"<{key}>")
        return message


@lru_cache(maxsize=1)
def sources_of(extensions: Extensions) -> list[type[Source]]:
    return [_source_class(source) for extension in extensions for source in extension.declared.sources]


def _source_class(declared: declarations.Source) -> type[Source]:
    feeds = tuple(
        Feed(
            name,
            partial(_fetch, dataset_named(name), function),
            own_columns(dataset_named(name)),
            batch=WHOLE_MARKET,
            is_exhaustive=declared.has_empty_days,
            ready_after=declared.ready_after,
            rank=RANK,
        )
        for name, function in declared.feeds.items()
    )
    return type(declared.name, (ExtensionSource,), {"name": declared.name, "feeds": feeds, "declared": declared})


def own_columns(dataset: Dataset) -> Layout:
    """Returns the layout of an extension's source, which sends the table's own columns in the table's units."""
    return {name: Field(name) for name in dataset.names if name not in declarations.IMPLIED_COLUMNS}


def _fetch(dataset: Dataset, function: Callable[..., Any], source: ExtensionSource, request: FetchRequest) -> pa.Table:
    import pandas as pd

    try:
        with running(Message("its code")):
            frame = function(request.first, request.last, dict(source.entry))
    except StockAssetsError as error:
        raise FetchError(source.without_secrets(str(error))) from None
    if not isinstance(frame, pd.DataFrame):
        raise FetchError(Message("it returned {name}, and not a pandas DataFrame", name=type(frame).__name__))
    if frame.empty:
        return filed(pa.table({}), pa.array([], pa.string()), pa.array([], pa.date32()))
    frame = with_index_as_columns(dataset, frame)
    # A built-in table has columns that few sources fill, and its rules ask for those that it needs.
    needed = dataset.key if dataset.name in built_in_datasets() else [column.name for column in dataset.compared]
    absent = [name for name in needed if name not in frame.columns]
    if absent:
        raise FetchError(Message("it returned no column `{absent}`", absent=absent[0]))
    # A column of mixed types is passed on as text, so that the cleaner judges each value.
    mixed = {name: "string" for name in frame.columns if frame[name].dtype == object}
    table = pa.Table.from_pandas(frame.astype(mixed), preserve_index=False).replace_schema_metadata()
    return filed(table, symbols_of(table["symbol"]) if dataset.instrument else "", days_of(table["trade_date"]))
