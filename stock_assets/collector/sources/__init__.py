"""A module or package for each vendor or file format. One that defines `SOURCE` or `FORMAT` is found by itself."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from stock_assets.collector.files.format import FileFormat
from stock_assets.collector.source import Source
from stock_assets.datasets.batches import Layout, LayoutFor
from stock_assets.errors import StockAssetsError


@cache
def _defined(attribute: str) -> list[Any]:
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]


def source_classes() -> dict[str, type[Source]]:
    return {source.name: source for source in _defined("SOURCE")}


def file_formats() -> list[FileFormat]:
    return _defined("FORMAT")


def configured_sources(entries: dict[str, dict[str, Any]] | None, hosts: Path) -> list[Source]:
    classes = source_classes()
    if entries is None:
        return [source({}, hosts) for source in classes.values() if source.works_without_setup()]
    if unknown := set(entries) - set(classes):
        raise StockAssetsError(f"config.json names the source {min(unknown)!r}. The sources are: {', '.join(classes)}.")
    return [classes[name](entry, hosts) for name, entry in entries.items()]


def layouts_of(dataset: str) -> dict[str, Layout | LayoutFor]:
    """Every layout that raw rows of the dataset can have, configured or not, so that old deliveries can be replayed."""
    layouts: dict[str, Layout | LayoutFor] = {
        source.layout_name(feed): feed.layout
        for source in source_classes().values()
        for feed in source.feeds
        if feed.dataset == dataset
    }
    for file_format in file_formats():
        layouts |= {name: layout for (target, name), layout in file_format.layouts.items() if target == dataset}
    return layouts
