from stock_assets.analyzer.trading.scripts.joinquant.jqfactor import *  # noqa: F403
