"""ig50: a licensed service that writes JSON files on the user's own disk. The same paths can be read over HTTP."""

from stock_assets.collector.sources.ig50.feeds import SOURCE

__all__ = ["SOURCE"]
