from stock_assets.analyzer.trading.scripts.joinquant.technical_analysis import *  # noqa: F403
