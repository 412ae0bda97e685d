"""The weekly rotation of scripts.py in akquant."""

import akquant
import numpy as np
import pandas as pd
from timing import folder

inputs = dict(np.load(folder() / "inputs.npz"))
bars = pd.DataFrame({name: inputs[name] for name in ("date", "symbol", "open", "high", "low", "close", "volume")})
eves = set(inputs["eves"].tolist())
symbols = sorted(set(bars.symbol))
traded = bars.groupby(bars.date.dt.date).symbol


class Rotation(akquant.Strategy):
    def on_cross_section(self, trading_date, timestamp):
        if trading_date not in eves:
            return
        closes = self.get_history_map(21, list(traded.get_group(trading_date)), "close")
        falls = {symbol: own[0] / own[-1] for symbol, own in closes.items() if len(own) == 21 and own[0] > 0}
        wanted = sorted(falls, key=lambda symbol: (-round(falls[symbol], 9), symbol))[:20]
        held = {symbol: shares for symbol in symbols if (shares := self.get_position(symbol))}
        for symbol in sorted(set(held) - set(wanted)):
            self.sell(symbol, held[symbol])
        for symbol in wanted:
            if symbol not in held:
                self.buy(symbol, 1000)


result = akquant.run_backtest(
    data=bars,
    strategy=Rotation,
    symbols=symbols,
    initial_cash=1e8,
    commission_rate=0.0003,
    min_commission=5,
    t_plus_one=True,
    lot_size=100,
    history_depth=21,
    show_progress=False,
)
result.executions_df[["timestamp", "symbol", "side", "quantity", "price"]].to_parquet(folder() / "fills.parquet")
