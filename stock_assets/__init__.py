"""stock-assets: a local data platform for China A shares. Only the names here are public."""

from stock_assets.client import Connection, connect
from stock_assets.errors import StockAssetsError, StockAssetsWarning
from stock_assets.result import Result

__all__ = ["Connection", "Result", "StockAssetsError", "StockAssetsWarning", "connect"]
