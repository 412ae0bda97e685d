from stock_assets.analyzer.trading.scripts.joinquant.wizard import *  # noqa: F403
