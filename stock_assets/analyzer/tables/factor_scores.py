"""Each candidate factor's rank IC, on the day when its return became known."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.ranking import rank_correlation
from stock_assets.analyzer.panel.loaders import signed_column
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.studies.scoring import tradable
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.factor_scores import HORIZON

LEAST_STOCKS = 10
_SCHEMA = pa.schema(
    {
        "trade_date": pa.date32(),
        "factor": pa.string(),
        "signal_day": pa.date32(),
        "ic": pa.float64(),
        "stocks": pa.int64(),
    }
)


def compute(inputs: Inputs) -> pa.Table:
    names = sorted(set(inputs.settings.model_choice.factors))
    market = inputs.market(Tail(inputs.window[0], []))
    selection = market.panel.select(range(len(market.panel.days)))
    place_of = {day: place for place, day in enumerate(market.panel.days.tolist())}
    signal_of = dict(zip(inputs.window[HORIZON + 1 :], inputs.window, strict=False))
    columns = ", ".join(f"{signed_column(name)} AS f{number}" for number, name in enumerate(names))
    factors = market.aligned_by_day(
        f"SELECT symbol, trade_date, {columns} FROM factors WHERE NOT ends_with(symbol, '.BJ')"
    )
    counted, prices = tradable(market, selection, "next_open")
    rows: list[tuple[object, ...]] = []
    for day in inputs.days:
        signal_day = signal_of.get(day)
        start = place_of.get(signal_day)
        # If a day is missing between the signal and this day, the return would cover a different horizon.
        if start is None or place_of.get(day) != start + HORIZON + 1:
            rows += [(day, name, signal_day, None, 0) for name in names]
            continue
        stocks = np.flatnonzero(counted[start])
        # Rounding keeps equal returns tied, whatever the level of their adjustment factors.
        gains = (prices[start + HORIZON, stocks] / prices[start, stocks]).round(10)
        for name, column in zip(names, factors.values(), strict=True):
            ic, count = rank_correlation(np.stack([column[market.row_at[start, stocks]], gains]), LEAST_STOCKS)
            rows.append((day, name, signal_day, ic and round(ic, 6), count))
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=_SCHEMA)
