"""TDX (TongDaXin) `.day`, `.lc1` and `.lc5` files: one security's bars, in records of 32 bytes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.format import FileFormat, ImportOptions, Packed, Refused
from stock_assets.collector.files.symbols import UNDECIDED, symbol_of_file
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.messages import Message

_RECORD = np.dtype(
    [(name, "<u4") for name in ("date", "open", "high", "low", "close")]
    + [("amount", "<f4"), ("volume", "<u4"), ("spare", "<u4")]
)
_PRICES = ("open", "high", "low", "close")
_MINUTE_RECORD = np.dtype(
    [
        ("date", "<u2"),
        ("minute", "<u2"),
        *((name, "<f4") for name in (*_PRICES, "amount")),
        ("volume", "<u4"),
        ("spare", "<u4"),
    ]
)
# A volume too large for 32 bits is stored in hundreds, and the spare word holds this marker and the remainder.
_OVERFLOW_MARKER = 0xC36400
# A bond's lowest close is taken to lie between this and ten times this.
_LOWEST_BOND_PRICE = 25


def read(path: Path, options: ImportOptions) -> list[Packed]:
    symbol = _symbol_of(path, options)
    data = path.read_bytes()
    suffix = path.suffix.lower()
    if len(data) % _RECORD.itemsize:
        raise Refused(
            Message("its {count:,} bytes are not whole records of 32, so it is cut short or damaged", count=len(data))
        )
    records = np.frombuffer(data, _RECORD if suffix == ".day" else _MINUTE_RECORD)
    numbers = records["date"].astype(np.int64)
    if suffix != ".day":
        numbers = (numbers // 2048 + 2004) * 10_000 + numbers % 2048
    days = days_of_numbers(numbers)
    if 2 * np.count_nonzero(np.isnat(days)) > len(days):
        raise Refused(Message("its records do not begin with dates, so it is not a TDX file of bars"))
    layout = _bond_layout(records) if kind_of(symbol) == "convertible" and suffix == ".day" else "tdx"
    if options.since:
        is_wanted = ~(days < np.datetime64(options.since))
        records = records[is_wanted]
        days = days[is_wanted]
    if suffix != ".day":
        return [Packed("minute_kline", f"tdx{suffix}", symbol, records, days)]
    return [Packed("bars", layout, symbol, records, days)] if len(records) or not options.since else []


def _bond_layout(records: np.ndarray) -> str:
    """TDX has shipped bonds' prices with two, three and four decimals.

    Amount / volume leaves two possibilities, because the volume is in bonds or in lots of ten. Every bond starts near
    its face value, so its lowest close decides between them.
    """
    lowest = records["close"][records["close"] > 0].min(initial=2**32 - 1)
    decimals = int(np.clip(np.floor(np.log10(lowest / _LOWEST_BOND_PRICE)), 2, 4))
    traded = records[(records["volume"] > 0) & (records["amount"] > 0) & (records["close"] > 0)]
    if len(traded):
        in_bonds = round(np.log10(np.median(traded["close"] / (traded["amount"] / traded["volume"]))))
        decimals = int(np.clip(np.clip(decimals, in_bonds, in_bonds + 1), 2, 4))
    return f"tdx.{decimals}_decimals"


def bonds_traded(volume: np.ndarray, amount: np.ndarray, close: np.ndarray) -> pa.Array:
    """Returns a volume in bonds. It can be counted in lots of ten, which amount / volume shows."""
    return pa.array(np.where(amount > 3 * volume * close, volume * 10, volume))


def days_of_numbers(numbers: np.ndarray) -> np.ndarray:
    """Returns the day that each number like 20260821 spells, or NaT."""
    return np.asarray(_DAY_OF_NUMBER.take(numbers.astype(np.int64) - 19_900_000, mode="clip"))


def _symbol_of(path: Path, options: ImportOptions) -> str:
    if not options.symbol and len(path.stem) == 8:
        symbol = parse_symbol(path.stem)
        if symbol:
            return symbol
    symbol = symbol_of_file(path, "", options)
    if not symbol:
        raise Refused(
            Message("only its name can say which security it holds. Name it like sh600519.day, or give --symbol")
        )
    if symbol.endswith(UNDECIDED) and options.dataset:
        exchange = "SH" if dataset_named(options.dataset).instrument == "index" else "SZ"
        return parse_symbol(symbol[:6] + exchange) or symbol
    if symbol.endswith(UNDECIDED):
        raise Refused(
            Message("{symbol} may be an index or a stock. Give --symbol {symbol}.SH or {symbol}.SZ", symbol=symbol[:6])
        )
    return symbol


def _calendar_table() -> np.ndarray:
    """Builds a table of the day that each number from 19900000 on spells. A number that spells no day has NaT."""
    days = np.arange("1990-01-01", "2100-01-01", dtype="datetime64[D]")
    months = days.astype("datetime64[M]")
    years, month_numbers = np.divmod(months.astype(int), 12)
    table = np.full(1_100_001, "NaT", days.dtype)
    table[(years - 20) * 10_000 + (month_numbers + 1) * 100 + (days - months).astype(int) + 1] = days
    return table


_DAY_OF_NUMBER = _calendar_table()


def _volume(unit: int) -> Callable[[pa.Table], pa.Array]:
    def shares(raw: pa.Table) -> pa.Array:
        volume = raw["volume"].to_numpy().astype(np.int64)
        spare = raw["spare"].to_numpy()
        overflowed = np.flatnonzero(spare >> 8 == _OVERFLOW_MARKER)
        volume[overflowed] = volume[overflowed] * 100 + (spare[overflowed] & 0xFF)
        volume *= unit
        return pa.array(volume)

    return shares


def _layout(price_decimals: int, volume_unit: int) -> Layout:
    def price(name: str) -> Callable[[pa.Table], pa.Array]:
        return lambda raw: pa.array(raw[name].to_numpy() / 10**price_decimals)

    prices = {name: price(name) for name in _PRICES}
    return {**prices, "volume": _volume(volume_unit), "amount": Field("amount", decimals=2)}


def _of_bonds(decimals: int) -> Layout:
    def volume(raw: pa.Table) -> pa.Array:
        return bonds_traded(
            _volume(1)(raw).to_numpy(), raw["amount"].to_numpy(), raw["close"].to_numpy() / 10**decimals
        )

    return {**_layout(decimals, volume_unit=1), "volume": volume}


def _bar_ends(raw: pa.Table) -> pa.Array:
    """Returns the time at which each bar ends. The bar that ends the morning is sometimes stamped 13:00."""
    minutes = raw["minute"].to_numpy().astype(np.int64)
    ends = np.where(minutes == 13 * 60, 11 * 60 + 30, minutes).astype("timedelta64[m]")
    return pa.array((raw["_day"].to_numpy() + ends).astype("datetime64[us]"), mask=minutes >= 24 * 60, from_pandas=True)


def _minute_layout(level: int) -> Layout:
    return {
        # Funds and bonds have a third decimal.
        **{name: Field(name, decimals=3) for name in _PRICES},
        "amount": Field("amount", decimals=2),
        "volume": Field("volume"),
        "bar_time": _bar_ends,
        "level": lambda raw: pa.repeat(level, raw.num_rows),
    }


FORMAT = FileFormat(
    (".day", ".lc1", ".lc5"),
    read,
    {
        ("kline", "tdx"): _layout(price_decimals=2, volume_unit=1),
        ("fund_kline", "tdx"): _layout(price_decimals=3, volume_unit=1),
        ("index_kline", "tdx"): _layout(price_decimals=2, volume_unit=100),
        **{("bond_kline", f"tdx.{decimals}_decimals"): _of_bonds(decimals) for decimals in (2, 3, 4)},
        ("minute_kline", "tdx.lc1"): _minute_layout(1),
        ("minute_kline", "tdx.lc5"): _minute_layout(5),
    },
)
