"""stock-assets: a local data platform for China A shares. Only the names here are public."""

from stock_assets.api.connection import Connection, connect
from stock_assets.api.result import Result
from stock_assets.extensions.declarations import Column, Dataset, Extension, Field, Rule, Source
from stock_assets.text.errors import StockAssetsError, StockAssetsWarning

__all__ = [
    "Column",
    "Connection",
    "Dataset",
    "Extension",
    "Field",
    "Result",
    "Rule",
    "Source",
    "StockAssetsError",
    "StockAssetsWarning",
    "connect",
]
