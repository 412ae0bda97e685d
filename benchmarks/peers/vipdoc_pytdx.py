"""The usual way: pytdx's reader and pandas, to one Parquet file, checking nothing."""

import sys
from pathlib import Path

import pandas as pd
from pytdx.reader import TdxDailyBarReader

A_SHARES = ("sh6", "sz0", "sz30", "bj43", "bj83", "bj87", "bj92")

reader = TdxDailyBarReader()
# pytdx does not know the STAR and Beijing codes. Their scale is that of any A share.
reader.get_security_type = lambda path: "SH_A_STOCK"
paths = sorted(path for path in Path(sys.argv[1]).rglob("*.day") if path.name.startswith(A_SHARES))
bars = pd.concat(reader.get_df(str(path)).assign(symbol=path.stem) for path in paths)
bars.to_parquet(sys.argv[2], compression="zstd")
print(len(bars))
