"""TDX's `gpcw` files: every stock's statements for one period, as last restated."""

import struct
from collections.abc import Callable
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import Refused
from stock_assets.collector.records import filed, labelled
from stock_assets.collector.sources.tdx.bars import days_of_numbers
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.text.messages import Message

_HEADER = struct.Struct("<hIHIII")
_ENTRY = np.dtype([("code", "S6"), ("spare", "u1"), ("offset", "<u4")])
# Fields are known by their place, from 1. Older files have fewer. Others with these names hold the single quarter.
_PLACES = {
    **{"eps": 1, "book_value_per_share": 4, "cash_flow_per_share": 7, "monetary_funds": 8, "receivables": 11},
    **{"inventory": 17, "current_assets": 21, "fixed_assets": 27, "goodwill": 35, "total_assets": 40},
    **{"short_term_loans": 41, "payables": 44, "current_liabilities": 54, "long_term_loans": 55},
    **{"total_liabilities": 63, "total_equity": 72, "operating_cost": 75, "selling_expense": 77, "admin_expense": 78},
    **{"finance_expense": 80, "operating_profit": 86, "total_profit": 92, "income_tax": 93, "total_net_profit": 95},
    **{"net_profit": 96, "operating_cash_flow": 107, "capital_expenditure": 114, "investing_cash_flow": 119},
    **{"financing_cash_flow": 128, "revenue_growth_pct": 183, "profit_growth_pct": 184, "net_margin_pct": 199},
    **{"recurring_profit": 206, "debt_ratio_pct": 210, "total_shares": 238},
    **{"float_shares": 239, "equity": 271, "roe_pct": 281, "research_expense": 304},
    "cash_from_sales": 98,
    "operating_cash_inflow": 101,
    "investing_cash_outflow": 118,
    "net_cash_flow": 131,
    "bills_receivable": 10,
    "other_receivables": 13,
    "construction_in_progress": 28,
    "intangible_assets": 33,
    "development_costs": 34,
    "advance_receipts": 45,
    "dividends_payable": 49,
    "long_term_debt_due": 52,
    "bonds_payable": 56,
    "undistributed_profit": 68,
}
_SALES = 74
_GROSS_MARGIN = 202
_ANNOUNCED = 314
# These two are in units of CNY 10,000.
_TOTAL_REVENUE = 502
_TOTAL_COST = 519
_KEPT = sorted({*_PLACES.values(), _SALES, _GROSS_MARGIN, _ANNOUNCED, _TOTAL_REVENUE, _TOTAL_COST})
# A missing value is 0, or else the bytes F8F8F8F8, which read as -4e34.
_LARGEST = 1e30


def reports_in(data: bytes, today: date) -> pa.Table:
    if len(data) < _HEADER.size:
        raise Refused(Message("it is too short to be a file of statements"))
    _, period, stocks, _, width, _ = _HEADER.unpack_from(data)
    if len(data) < _HEADER.size + stocks * _ENTRY.itemsize:
        raise Refused(Message("it is cut short or damaged"))
    entries = np.frombuffer(data, _ENTRY, stocks, _HEADER.size)
    if stocks and (int(entries["offset"].max()) + width > len(data) or not np.char.isdigit(entries["code"]).all()):
        raise Refused(Message("it is cut short or damaged"))
    places = [place for place in _KEPT if 4 * place <= width]
    content = np.frombuffer(data, np.uint8)
    starts = entries["offset"][:, None].astype(np.int64) + 4 * (np.array(places, np.int64) - 1)
    values = content[starts[:, :, None] + np.arange(4)].view("<f4")[:, :, 0]
    is_missing = (values == 0) | ~(np.abs(values) < _LARGEST)
    columns = {f"f{place}": pa.array(values[:, at], mask=is_missing[:, at]) for at, place in enumerate(places)}
    table = pa.table({"code": pa.array(entries["code"].astype(str), pa.string()), **columns})
    return filed(labelled(table, "period", str(period)), symbols_of(table["code"]), today)


def _figure(place: int, scale: float = 1) -> Callable[[pa.Table], pa.Array]:
    """Going through text gives 13.6, where widening the single-precision number would give 13.600000381."""

    def values(raw: pa.Table) -> pa.Array:
        if f"f{place}" not in raw.column_names:
            return pa.nulls(raw.num_rows, pa.float64())
        return pc.multiply(raw[f"f{place}"].cast(pa.string()).cast(pa.float64()), scale)

    return values


def _announced(raw: pa.Table) -> pa.Array:
    """Returns the announcement dates. TDX writes them as YYMMDD, and gives the period's end where it knows none."""
    short = np.nan_to_num(_figure(_ANNOUNCED)(raw).to_numpy(zero_copy_only=False))
    days = days_of_numbers(np.where(short >= 900_000, 19_000_000, 20_000_000) + short)
    periods = days_of_numbers(raw["period"].cast(pa.int64()).to_numpy())
    return pa.array(days, mask=~(days > periods))


LAYOUT: Layout = {
    "report_date": Field("period"),
    "announce_date": _announced,
    "revenue": lambda raw: pc.coalesce(_figure(_TOTAL_REVENUE, 1e4)(raw), _figure(_SALES)(raw)),
    "total_cost": _figure(_TOTAL_COST, 1e4),
    **{name: _figure(place) for name, place in _PLACES.items()},
    # Where the cost is missing, TDX makes the margin 100%.
    "gross_margin_pct": lambda raw: pc.if_else(
        _figure(_PLACES["operating_cost"])(raw).is_valid(), _figure(_GROSS_MARGIN)(raw), None
    ),
}
