"""Reads the files with pandas and writes one Parquet file, checking nothing."""

import sys

import pandas as pd

*files, target = sys.argv[1:]
frame = pd.concat(map(pd.read_csv, files))
frame.to_parquet(target, compression="zstd", index=False)
print(len(frame))
