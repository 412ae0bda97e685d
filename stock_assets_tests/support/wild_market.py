"""A random synthetic market that meets the exchanges' rules far more often than a real one."""

import numpy as np

import stock_assets
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, Bench
from stock_assets_tests.support.history import DAYS as YEAR
from stock_assets_tests.support.trading import bars, listed

SPAN = YEAR[100:111]


def wild_bars(symbol, random):
    """These often reach a limit, are sometimes halted, and sometimes have an ex-date."""
    close = round(random.uniform(4, 30), 2)
    prices = []
    references = {}
    for day in SPAN:
        if prices and random.random() < 0.1:
            prices.append(None)
            continue
        references[day] = reference = round(close * random.choice([1, 0.97, 0.5], p=[0.9, 0.05, 0.05]), 2)
        path = (np.floor(reference * 100 * (1 + random.normal(0, 0.06, 4).clip(-0.1, 0.1)) + 0.5001) / 100).tolist()
        close = path[3]
        prices.append((path[0], max(path), min(path), close))
    return bars(symbol, *prices, days=SPAN, references=references)


def fed_day_by_day(folder):
    """Returns a home that was fed a day at a time, and its version after each day."""
    bench = Bench(folder)
    random = np.random.default_rng(4)
    versions = {}
    listed(bench, *STOCKS[:10])
    lines = [line for symbol in STOCKS[:10] for line in wild_bars(symbol, random)]
    for day in SPAN:
        assert not bench.import_bars(*(line for line in lines if f",{day:%Y%m%d}," in line)).unpublished
        bench.refresh(*FOR_STUDIES)
        versions[day] = stock_assets.connect(bench.home.path, as_of=bench.version)
    return bench, versions
