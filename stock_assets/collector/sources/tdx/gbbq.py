"""TDX's `gbbq` file: corporate actions, and changes of share counts. Its records are enciphered with Blowfish."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import FileFormat, ImportOptions, Reading, Refused
from stock_assets.collector.records import filed, labelled
from stock_assets.collector.sources.tdx.bars import days_of_numbers
from stock_assets.datasets.batches.columns import kinds_of, map_distinct, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.text.messages import Message

# This is TDX's key schedule, as the pytdx project recorded it: 18 round keys, and then four tables of 256 words.
_KEY = Path(__file__).with_name("gbbq_key.txt")
_EXCHANGES = {0: "sz", 1: "sh", 2: "bj"}
# Raw rows are stored under these names, which are pytdx's. Each is named for both of its meanings: a term for ten
# shares in an ex-rights record, and tens of thousands of shares in a change.
_CASH = "hongli_panqianliutong"
_RIGHTS_PRICE = "peigujia_qianzongguben"
_BONUS = "songgu_qianzongguben"
_RIGHTS = "peigu_houzongguben"
_FLOAT_AFTER = _BONUS
_TOTAL_AFTER = _RIGHTS
_SPLIT_RATIO = _BONUS
_RECORD = np.dtype(
    [("market", "u1"), ("code", "S7"), ("datetime", "<u4"), ("category", "u1")]
    + [(name, "<f4") for name in (_CASH, _RIGHTS_PRICE, _BONUS, _RIGHTS)]
)
_ENCIPHERED_BYTES = 24
# These are the categories of records. A split may also be a consolidation.
_EX_RIGHTS = 1
_SPLIT = 11
_SHARE_CHANGES = (2, 3, 5, 7, 8, 9, 10)
_WARRANTS = (13, 14)
# These change neither a price nor a holding: a change of unknown size, a placing, and fewer untraded shares.
_OF_NO_EFFECT = (4, 6, 12)


def _deciphered(blocks: np.ndarray) -> np.ndarray:
    """Takes and returns a row of two words for each block."""
    words = np.frombuffer(bytes.fromhex(_KEY.read_text(encoding="ascii")), "<u4")
    round_keys = words[:18]
    tables = words[18:].reshape(4, 256)
    left = blocks[:, 0] ^ round_keys[17]
    right = blocks[:, 1]
    for key in round_keys[16:0:-1]:
        a, b, c, d = (table[left >> shift & 0xFF] for table, shift in zip(tables, (24, 16, 8, 0), strict=True))
        left, right = right ^ (((a + b) ^ c) + d) ^ key, left
    return np.stack([right ^ round_keys[0], left], axis=1).astype("<u4")


def _records(data: bytes, today: date) -> pa.Table:
    if 4 + int.from_bytes(data[:4], "little") * _RECORD.itemsize != len(data):
        raise Refused(Message("its size does not match its count of records, so it is cut short or damaged"))
    rows = np.frombuffer(data, np.uint8, offset=4).reshape(-1, _RECORD.itemsize).copy()
    blocks = np.ascontiguousarray(rows[:, :_ENCIPHERED_BYTES]).view("<u4").reshape(-1, 2)
    rows[:, :_ENCIPHERED_BYTES] = _deciphered(blocks).view(np.uint8).reshape(-1, _ENCIPHERED_BYTES)
    records = rows.view(_RECORD).ravel()
    if (
        not np.char.isdigit(records["code"]).all()
        or np.isnat(days_of_numbers(records["datetime"])).sum() > len(rows) / 2
    ):
        raise Refused(Message("its records cannot be deciphered"))
    columns = {
        name: records[name].astype(float if _RECORD[name].kind == "f" else int)
        for name in _RECORD.names or ()
        if name != "code"
    }
    table = pa.table({"code": records["code"].astype(str), **columns})
    exchanges = map_distinct(table["market"], _EXCHANGES.get, pa.string()).cast(pa.string())
    return filed(table, symbols_of(pc.binary_join_element_wise(exchanges, table["code"], "")), today)


def tables_in(data: bytes, today: date) -> dict[str, pa.Table]:
    """Returns the file's raw rows for each dataset."""
    return _tables(_records(data, today))


def _tables(records: pa.Table) -> dict[str, pa.Table]:
    category = pc.field("category")
    is_fund = pc.equal(kinds_of(records["_symbol"]), "fund")
    funds = records.filter(is_fund)
    others = records.filter(pc.invert(is_fund))

    def by_kind(table: pa.Table, **conditions: pc.Expression) -> pa.Table:
        return pa.concat_tables(
            labelled(table.filter(condition), "_kind", kind) for kind, condition in conditions.items()
        )

    has_cash, has_bonus, has_rights = (
        (category == _EX_RIGHTS) & (pc.field(amount) > 0) for amount in (_CASH, _BONUS, _RIGHTS)
    )
    changes = others.filter(category.isin(_SHARE_CHANGES) & (pc.field(_TOTAL_AFTER) > 0))
    is_split = (category == _SPLIT) & (pc.field(_SPLIT_RATIO) > 0)
    return {
        "corporate_actions": by_kind(others, dividend=has_cash | has_bonus, rights=has_rights, split=is_split),
        "fund_actions": by_kind(funds, dividend=has_cash | has_bonus, split=is_split),
        "share_changes": _last_of_each_day(changes),
    }


def _last_of_each_day(changes: pa.Table) -> pa.Table:
    """Several changes on one day follow one another, so the last has the day's counts."""
    places = changes.select(["market", "code", "datetime"]).append_column("place", pa.arange(0, changes.num_rows))
    return changes.take(
        places.group_by(["market", "code", "datetime"]).aggregate([("place", "max")])["place_max"].sort()
    )


def read(path: Path, options: ImportOptions) -> list[Reading]:
    records = _records(path.read_bytes(), options.today)
    cautions = tuple(_left_out(records))
    return [Reading(name, "tdx.gbbq", table, cautions=cautions) for name, table in _tables(records).items()]


def _left_out(records: pa.Table) -> Iterator[str]:
    """Names the securities of the records that may change a price or a holding, and that no table takes."""
    category = pc.field("category")
    records = records.append_column("security", kinds_of(records["_symbol"]))
    is_fund = pc.field("security") == "fund"
    is_known = category.isin([_EX_RIGHTS, _SPLIT, *_SHARE_CHANGES, *_WARRANTS, *_OF_NO_EFFECT])
    for what, rows in (
        (Message("grants of warrants, whose prices are not stored,"), category.isin(_WARRANTS)),
        (Message("rights issues of funds"), is_fund & (category == _EX_RIGHTS) & (pc.field(_RIGHTS) > 0)),
        (Message("records of an unknown category"), ~is_known),
    ):
        symbols = sorted(records.filter(rows)["_symbol"].unique().to_pylist())
        if symbols:
            yield Message("{what} are left out for {symbols}", what=what, symbols=", ".join(symbols))


def _term(name: str, kind: str, scale: float) -> Field:
    # Single precision holds six digits or so.
    return Field(name, lambda raw: pc.if_else(pc.equal(raw["_kind"], kind), scale, None), 6 if scale < 1 else 4)


def _day(raw: pa.Table) -> pa.Array:
    return raw["datetime"].cast(pa.string())


def _bonus_shares(raw: pa.Table) -> pa.Array:
    """A consolidation of ten shares into one is a bonus of -0.9 a share."""
    units = raw[_BONUS].to_numpy()
    kinds = np.asarray(raw["_kind"])
    bonus = np.select([kinds == "dividend", kinds == "split"], [units / 10, units - 1], np.nan)
    return pa.array(np.floor(bonus * 1e6 + 0.5) / 1e6, from_pandas=True)


def _split_ratio(raw: pa.Table) -> pa.Array:
    units = raw[_SPLIT_RATIO].to_numpy()
    return pa.array(np.where(np.asarray(raw["_kind"]) == "split", units, 1 + units / 10).round(6))


LAYOUTS: dict[str, Layout] = {
    "corporate_actions": {
        "kind": Field("_kind"),
        "ex_date": _day,
        "cash": _term(_CASH, "dividend", 0.1),
        "bonus_shares": _bonus_shares,
        "rights_shares": _term(_RIGHTS, "rights", 0.1),
        "rights_price": _term(_RIGHTS_PRICE, "rights", 1.0),
    },
    "fund_actions": {
        "kind": Field("_kind"),
        "ex_date": _day,
        "cash": _term(_CASH, "dividend", 0.1),
        "split_ratio": _split_ratio,
    },
    "share_changes": {
        "change_date": _day,
        "total_shares": Field(_TOTAL_AFTER, 1e4, 0),
        "float_shares": Field(_FLOAT_AFTER, 1e4, 0),
    },
}
FORMAT = FileFormat(("gbbq",), read, {(name, "tdx.gbbq"): layout for name, layout in LAYOUTS.items()})
