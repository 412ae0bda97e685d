"""TDX (TongDaXin) `.day` files: one security's daily bars, in records of 32 bytes."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.format import FileFormat, Packed, Refused
from stock_assets.datasets.batches import Field, Layout
from stock_assets.market.symbols import parse_symbol

_RECORD = np.dtype(
    [(name, "<u4") for name in ("date", "open", "high", "low", "close")]
    + [("amount", "<f4"), ("volume", "<u4"), ("spare", "<u4")]
)
# A volume too large for 32 bits is stored in hundreds, and the spare word holds this marker and the remainder.
_OVERFLOW_MARKER = 0xC36400


def read(path: Path) -> Packed:
    symbol, data = _symbol_of(path), path.read_bytes()
    if len(data) % _RECORD.itemsize:
        raise Refused(f"its {len(data):,} bytes are not whole records of 32, so it is cut short or damaged")
    records = np.frombuffer(data, _RECORD)
    days = _DAY_OF_NUMBER.take(records["date"].astype(np.int64) - 19_900_000, mode="clip")
    if 2 * np.count_nonzero(np.isnat(days)) > len(days):
        raise Refused("its records do not begin with dates, so it is not a TDX daily file")
    return Packed("bars", "tdx", symbol, records, days)


def _symbol_of(path: Path) -> str:
    name = path.stem
    if re.fullmatch(r"\d{6}", name):
        exchange = next((folder.name for folder in path.parents[:2] if folder.name.lower() in ("sh", "sz", "bj")), "")
        if not exchange and name.startswith("000"):
            raise Refused(f"{name} may be an index or a stock. Name the file sh{name}.day or sz{name}.day")
        name = exchange + name
    if symbol := parse_symbol(name):
        return symbol
    raise Refused("only its name can say which security it holds. Name it like sh600519.day")


def _calendar_table() -> np.ndarray:
    """The day that each number from 19900000 on spells, or NaT."""
    days = np.arange("1990-01-01", "2100-01-01", dtype="datetime64[D]")
    months = days.astype("datetime64[M]")
    years, month_numbers = np.divmod(months.astype(int), 12)
    table = np.full(1_100_001, "NaT", days.dtype)
    table[(years - 20) * 10_000 + (month_numbers + 1) * 100 + (days - months).astype(int) + 1] = days
    return table


_DAY_OF_NUMBER = _calendar_table()


def _volume(unit: int) -> Callable[[pa.Table], pa.Array]:
    def shares(raw: pa.Table) -> pa.Array:
        volume, spare = raw["volume"].to_numpy().astype(np.int64), raw["spare"].to_numpy()
        overflowed = np.flatnonzero(spare >> 8 == _OVERFLOW_MARKER)
        volume[overflowed] = volume[overflowed] * 100 + (spare[overflowed] & 0xFF)
        volume *= unit
        return pa.array(volume)

    return shares


def _layout(price_decimals: int, volume_unit: int) -> Layout:
    def price(name: str) -> Callable[[pa.Table], pa.Array]:
        return lambda raw: pa.array(raw[name].to_numpy() / 10**price_decimals)

    prices = {name: price(name) for name in ("open", "high", "low", "close")}
    return {**prices, "volume": _volume(volume_unit), "amount": Field("amount", decimals=2)}


FORMAT = FileFormat(
    (".day",),
    read,
    {
        ("kline", "tdx"): _layout(price_decimals=2, volume_unit=1),
        ("fund_kline", "tdx"): _layout(price_decimals=3, volume_unit=1),
        ("index_kline", "tdx"): _layout(price_decimals=2, volume_unit=100),
    },
)
