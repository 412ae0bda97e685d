"""BaoStock: the richest free rows, with no account. It has nothing of Beijing."""

from stock_assets.collector.sources.baostock.source import SOURCE

__all__ = ["SOURCE"]
