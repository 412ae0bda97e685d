from stock_assets.analyzer.trading.scripts.joinquant.jqdata import *  # noqa: F403
