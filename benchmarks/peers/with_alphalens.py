"""Forward returns, quantiles, daily rank IC and daily quantile returns."""

import numpy as np
import pandas as pd
from alphalens import performance, utils
from timing import folder, timed

inputs = np.load(folder() / "inputs.npz")
days = pd.DatetimeIndex(inputs["days"].astype("datetime64[ns]"))
prices = pd.DataFrame(inputs["close"], days).ffill()
factor = pd.DataFrame(inputs["factor"], days).stack().dropna()


def run():
    data = utils.get_clean_factor_and_forward_returns(factor, prices, periods=(1, 5, 10), filter_zscore=None)
    gains = performance.mean_return_by_quantile(data, by_date=True, demeaned=False)[0]
    return performance.factor_information_coefficient(data).dropna(), gains.swaplevel().sort_index()


ic, gains = timed(run)
np.savez(folder() / "outputs.npz", days=ic.index.to_numpy("datetime64[D]"), ic=ic.to_numpy(), gains=gains.to_numpy())
