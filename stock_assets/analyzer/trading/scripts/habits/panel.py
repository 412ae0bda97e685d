"""The `Panel` that pandas once had, and that `get_price` still returns for several securities."""

from collections.abc import Iterator
from typing import Any

import pandas as pd


class Panel:
    """It has a frame by time and security for each field."""

    def __init__(self, frames: dict[str, pd.DataFrame]) -> None:
        self._frames = frames

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self.loc[key]
        return Panel({name: self._frames[name] for name in key}) if isinstance(key, list) else self._frames[key]

    def __setitem__(self, name: str, frame: pd.DataFrame) -> None:
        self._frames[name] = frame

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name not in self._frames:
            raise AttributeError(f"'Panel' object has no attribute {name!r}")
        return self._frames[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._frames)

    @property
    def items(self) -> pd.Index:
        return pd.Index(list(self._frames))

    @property
    def major_axis(self) -> pd.Index:
        return next(iter(self._frames.values())).index

    @property
    def minor_axis(self) -> pd.Index:
        return next(iter(self._frames.values())).columns

    def major_xs(self, time: Any) -> pd.DataFrame:
        return self.loc[:, time, :]

    def minor_xs(self, security: str) -> pd.DataFrame:
        return self.loc[:, :, security]

    def to_frame(self) -> pd.DataFrame:
        columns = {name: frame.stack() for name, frame in self._frames.items()}
        return pd.DataFrame(columns).dropna().rename_axis(["major", "minor"])

    @property
    def loc(self) -> "_Indexer":
        return _Indexer(self._frames, "loc")

    @property
    def iloc(self) -> "_Indexer":
        return _Indexer(self._frames, "iloc")

    @property
    def ix(self) -> "_Indexer":
        return _Indexer(self._frames, "ix")


class _Indexer:
    def __init__(self, frames: dict[str, pd.DataFrame], way: str) -> None:
        self._frames = frames
        self._way = way

    def __getitem__(self, key: Any) -> Any:
        everything = slice(None)
        fields, times, securities = (*(key if isinstance(key, tuple) else (key,)), everything, everything)[:3]
        names = getattr(pd.Series(list(self._frames), list(self._frames)), self._way)[fields]
        if isinstance(names, str):
            return getattr(self._frames[names], self._way)[times, securities]
        parts = {name: getattr(self._frames[name], self._way)[times, securities] for name in names}
        dimensions = getattr(next(iter(parts.values())), "ndim", 0)
        return (pd.Series, pd.DataFrame, Panel)[dimensions](parts)
