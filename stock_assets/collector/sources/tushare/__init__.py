"""Tushare Pro, for those who have a token. Its points decide which feeds are used."""

from stock_assets.collector.sources.tushare.source import SOURCE

__all__ = ["SOURCE"]
