"""TDX's files of one day: for each exchange, a `.cod` of codes and a `.md1` of their bars, such as sh260821.md1."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import FileFormat, ImportOptions, NotUnderstood, Reading, Refused
from stock_assets.collector.records import filed
from stock_assets.collector.sources.tdx.bars import bonds_traded
from stock_assets.datasets.batches.columns import kinds_of, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.text.messages import Message

_NAME = re.compile(r"(sh|sz|bj)(\d{6})", re.I)
_PRICES = ("open", "high", "low", "close")
_CODE = np.dtype({"names": ["code", "block"], "formats": ["S6", "<u2"], "offsets": [0, 32], "itemsize": 150})
# The volume has 64 bits. Some funds trade more than 32 can hold.
_BLOCK = np.dtype(
    {
        "names": [*_PRICES, "volume", "amount"],
        "formats": ["<f8", "<f8", "<f8", "<f8", "<i8", "<f8"],
        "offsets": [12, 20, 28, 36, 56, 72],
        "itemsize": 512,
    }
)
# The unit of an index's volume in these files is not known, so indices are left to the other sources.
_KINDS = ["stock", "fund", "convertible"]


def bars_in(name: str, codes: bytes, blocks: bytes) -> pa.Table:
    """Returns the raw bars in a pair of files. `name` is theirs, without the ending."""
    match = _NAME.fullmatch(name)
    if not match:
        raise NotUnderstood(Message("only its name can give its exchange and day, as sh260821.md1 does"))
    if len(codes) % _CODE.itemsize or len(blocks) % _BLOCK.itemsize:
        raise Refused(Message("it or its .cod file is not of whole records, so it is cut short or damaged"))
    listed = np.frombuffer(codes, _CODE)
    bars = np.frombuffer(blocks, _BLOCK)
    listed = listed[np.char.isdigit(listed["code"])]
    if (listed["block"] >= len(bars)).any():
        raise Refused(Message("it has fewer bars than its .cod file has codes, so it is cut short"))
    try:
        day = datetime.strptime(match[2], "%y%m%d").date()
    except ValueError:
        raise Refused(Message("{match} in its name is no day", match=match[2])) from None
    bars = bars[listed["block"]]
    symbols = np.char.add(match[1].lower(), listed["code"].astype(str))
    table = pa.table({field: bars[field] for field in _BLOCK.names or ()})
    table = filed(table, symbols_of(pa.array(symbols, pa.string())), day)
    return table.filter(pc.is_in(kinds_of(table["_symbol"]), pa.array(_KINDS)))


def read(path: Path, options: ImportOptions) -> list[Reading]:
    other = path.with_suffix({".cod": ".md1", ".md1": ".cod", ".COD": ".MD1"}.get(path.suffix, ".COD"))
    if not other.exists():
        raise Refused(Message("it needs {other} beside it", other=other.name))
    if path.suffix.lower() == ".cod":
        return []
    return [Reading("bars", "tdx.day_file", bars_in(path.stem, other.read_bytes(), path.read_bytes()))]


def _bonds(raw: pa.Table) -> pa.Array:
    return bonds_traded(*(raw[name].to_numpy() for name in ("volume", "amount", "close")))


_BAR: Layout = {name: Field(name, decimals=3) for name in (*_PRICES, "volume", "amount")}
LAYOUTS: dict[str, Layout] = {"kline": _BAR, "fund_kline": _BAR, "bond_kline": {**_BAR, "volume": _bonds}}
FORMAT = FileFormat((".md1", ".cod"), read, {(name, "tdx.day_file"): layout for name, layout in LAYOUTS.items()})
