import numpy as np
import pandas as pd
from timing import folder, timed

returns = pd.DataFrame(np.load(folder() / "inputs.npz")["returns"])
np.savez(folder() / "outputs.npz", matrix=timed(lambda: returns.corr(min_periods=20)).to_numpy())
