"""Finding the sources, the file formats and their layouts by name."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from stock_assets.collector import sources
from stock_assets.collector.extension_sources import own_columns, sources_of
from stock_assets.collector.files.format import FileFormat
from stock_assets.collector.source import Source
from stock_assets.collector.statements import layout as of_statements
from stock_assets.datasets.batches.layouts import Layout, LayoutFor
from stock_assets.datasets.declaration import Dataset
from stock_assets.extensions.declarations import OWN_PREFIXES
from stock_assets.extensions.registry import active_extensions, unknown_among
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# The rows of this layout are made up, and have the table's own columns.
SYNTHETIC_LAYOUT = "synthetic.table"


@cache
def _defined(attribute: str) -> list[Any]:
    names = [info.name for info in pkgutil.iter_modules(sources.__path__, f"{sources.__name__}.")]
    modules = map(importlib.import_module, names)
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]


def source_classes() -> dict[str, type[Source]]:
    return {source.name: source for source in (*_defined("SOURCE"), *sources_of(active_extensions()))}


def file_formats() -> list[FileFormat]:
    return [file_format for formats in _defined("FORMATS") for file_format in formats]


def configured_sources(entries: dict[str, dict[str, Any]] | None, hosts: Path) -> list[Source]:
    classes = source_classes()
    if entries is None:
        return [source({}, hosts) for source in classes.values() if source.works_without_setup()]
    unknown = unknown_among(entries, classes)
    if unknown:
        raise StockAssetsError(
            Message(
                "config.json names the source {unknown!r}. The sources are: {classes}.",
                unknown=min(unknown),
                classes=", ".join(classes),
            )
        )
    return [classes[name](entry, hosts) for name, entry in entries.items() if name in classes]


def layout_named(dataset: Dataset, name: str) -> Layout | LayoutFor:
    """Finds the layout even if its source is no longer configured or installed, so that old rows can be replayed."""
    return (
        own_columns(dataset)
        if name.startswith((*OWN_PREFIXES, SYNTHETIC_LAYOUT))
        else _built_in_layouts()[dataset.name, name]
    )


@cache
def _built_in_layouts() -> dict[tuple[str, str], Layout | LayoutFor]:
    layouts: dict[tuple[str, str], Layout | LayoutFor] = {
        (feed.dataset, source.layout_name(feed)): feed.layout for source in _defined("SOURCE") for feed in source.feeds
    }
    for file_format in file_formats():
        layouts |= file_format.layouts
    layouts["account_entries", of_statements.NAME] = of_statements.LAYOUT
    return layouts
