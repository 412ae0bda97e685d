"""East Money: the widest free source, and the quickest to block. So it is asked last wherever another will do."""

from stock_assets.collector.sources.eastmoney.source import SOURCE

__all__ = ["SOURCE"]
