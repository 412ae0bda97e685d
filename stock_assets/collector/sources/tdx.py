"""TDX (TongDaXin) `.day` files: one security's daily bars, in records of 32 bytes."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.format import FileFormat, Reading, Refused
from stock_assets.collector.records import filed
from stock_assets.datasets.batches import Field, Layout
from stock_assets.market.symbols import parse_symbol

_FIELDS = ("date", "open", "high", "low", "close", "amount", "volume", "spare")
_RECORD_BYTES = 32
# A volume too large for 32 bits is stored in hundreds, and the spare word holds this marker and the remainder.
_OVERFLOW_MARKER = 0xC36400


def read(path: Path) -> Reading:
    symbol = _symbol_of(path)
    data = path.read_bytes()
    if len(data) % _RECORD_BYTES:
        raise Refused(
            f"its {len(data):,} bytes are not whole records of {_RECORD_BYTES}, so it is cut short or damaged"
        )
    words = np.frombuffer(data, "<u4").reshape(-1, len(_FIELDS)).T.copy()
    days = _days(words[0])
    if days.null_count * 2 > len(days):
        raise Refused("its records do not begin with dates, so it is not a TDX daily file")
    columns = [
        pa.array(column.view("<f4") if name == "amount" else column)
        for name, column in zip(_FIELDS, words, strict=True)
    ]
    return Reading("bars", "tdx", filed(pa.table(columns, _FIELDS), symbol, days), symbol)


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
    """Days since 1970 for each number from 19900000 on that is a date, and -1 for the rest."""
    days = np.arange("1990-01-01", "2100-01-01", dtype="datetime64[D]")
    months = days.astype("datetime64[M]")
    years, month_numbers = np.divmod(months.astype(int), 12)
    table = np.full(1_100_001, -1, np.int32)
    table[(years - 20) * 10_000 + (month_numbers + 1) * 100 + (days - months).astype(int) + 1] = days.astype(int)
    return table


_DAY_OF_NUMBER = _calendar_table()


def _days(numbers: np.ndarray) -> pa.Array:
    days = _DAY_OF_NUMBER.take(numbers.astype(np.int64) - 19_900_000, mode="clip")
    return pa.array(days, pa.date32(), mask=days < 0 if days.min(initial=0) < 0 else None)


def _volume(unit: int) -> Callable[[pa.Table], pa.Array]:
    def shares(raw: pa.Table) -> pa.Array:
        volume, spare = raw["volume"].to_numpy().astype(np.int64), raw["spare"].to_numpy()
        return pa.array(np.where(spare >> 8 == _OVERFLOW_MARKER, volume * 100 + (spare & 0xFF), volume) * unit)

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
