"""Settling lots or shares and yuan or thousands, from the header and from amount / volume against the price."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.headers import TURNOVER_AMOUNT, Vendor
from stock_assets.collector.files.matched_sheet import with_columns
from stock_assets.collector.files.matching import Match
from stock_assets.text.messages import Message

Units = tuple[float | None, float | None]
# These are the ranges of amount / volume, in yuan a share, for the broad indices and for any index.
_BROAD_AVERAGE = (5, 45)
_ANY_AVERAGE = (2, 200)
# In thousands of yuan, this would be more than the whole market has ever traded in a day.
_SURELY_YUAN = 5e9
_NO_UNIT = Message(
    "a unit cannot be known, so those values are left null. Put it in the header: volume(手), amount(元)"
)


@dataclass(frozen=True)
class Trades:
    """A table's quantities and prices as they are written."""

    match: Match

    @cached_property
    def volume(self) -> np.ndarray:
        return self.match.numbers("volume")

    @cached_property
    def amount(self) -> np.ndarray:
        return self.match.numbers("amount")

    @cached_property
    def prices(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = ("low", "high") if "low" in self.match.origins else ("price", "price")
        return self.match.numbers(low), self.match.numbers(high)

    @cached_property
    def is_testable(self) -> np.ndarray:
        return np.asarray((self.volume > 0) & (self.amount > 0) & (self.prices[1] != 0))

    def side(self, yuan_per_share: float) -> np.ndarray:
        """Returns 1 where the average price lies above the bar's range, -1 where it lies below, and otherwise 0.

        It allows for rounding.
        """
        low, high = self.prices
        with np.errstate(all="ignore"):
            average = self.amount / self.volume * yuan_per_share
            slack = 1.003 + 1 / self.volume + 1 / self.amount
            return np.asarray(((average > high * slack).astype(int) - (average * slack < low)) * self.is_testable)

    def fits(self, units: tuple[float, float]) -> int:
        return int(np.count_nonzero(self.is_testable & (self.side(units[1] / units[0]) == 0)))


def _candidates(match: Match, usual: tuple[float, float] | None, lot: int = 100) -> list[tuple[float, float]]:
    """Lists the possible units of volume and amount, the vendor's usual ones first. A unit in a header is final."""
    volume = match.stated_unit("volume")
    amount = match.stated_unit("amount")
    volume = lot if volume == 100 else volume
    others = [(v, a) for v in (1, lot) for a in ((1, 1000) if usual else (1, 1000, 10_000))]
    return list(dict.fromkeys((volume or v, amount or a) for v, a in [*filter(None, [usual]), *others]))


def with_turnover_settled(table: pa.Table) -> pa.Table:
    """Takes a column `turnover` for the amount if, with the volume, it gives a price within most bars' ranges."""
    if "turnover" not in table.column_names or (bars := Match("bars", table)).lacking or "amount" in bars.origins:
        return table
    trades = Trades(Match("bars", table.rename_columns({"turnover": TURNOVER_AMOUNT})))
    fitting = max(map(trades.fits, _candidates(trades.match, None)))
    return trades.match.table if 2 * fitting > trades.is_testable.sum() else table


def stock_units(trades: Trades, usual: tuple[float, float] | None, lot: int = 100) -> Units:
    """Returns the shares in a unit of volume and the yuan in a unit of amount. Either is None if it cannot be known."""
    match = trades.match
    candidates = _candidates(trades.match, usual, lot)
    if np.isnan(trades.volume).all() and np.any(trades.prices[0] < trades.prices[1]):
        return None, candidates[0][1] if usual else match.stated_unit("amount")
    best = (
        candidates[0] if 2 * trades.fits(candidates[0]) > trades.is_testable.sum() else max(candidates, key=trades.fits)
    )
    if trades.fits(best) or usual or len(candidates) == 1:
        return best
    rows = trades.is_testable
    if rows.any():
        times_price = np.nanmedian(trades.amount[rows] / trades.volume[rows] / trades.prices[1][rows])
        near = [units for units in candidates if 0.5 < times_price * units[1] / units[0] < 2]
        if near:
            return near[0]
    volume = trades.volume[trades.volume > 0]
    # A volume with a fraction must be in lots. Many volumes that are all whole hundreds must be in shares.
    shown = None
    if np.any(volume % 1):
        shown = lot
    elif len(volume) >= 10 and not np.any(volume % 100):
        shown = 1
    return match.stated_unit("volume") or shown, match.stated_unit("amount")


def index_units(trades: Trades, usual: tuple[float, float] | None, is_broad: np.ndarray) -> Units:
    """Returns the units of an index's volume and amount.

    They are harder to tell than a stock's, because an index's amount / volume is its members' average price.
    """
    match = trades.match
    rows = trades.is_testable
    candidates = _candidates(match, usual)
    if usual or len(candidates) == 1:
        return candidates[0]
    if (rows & is_broad).any():
        rows = rows & is_broad
        least, most = _BROAD_AVERAGE
    elif rows.any() and np.median(trades.amount[rows]) > _SURELY_YUAN:
        candidates = [units for units in candidates if units[1] == 1]
        least, most = _ANY_AVERAGE
    else:
        candidates = []
    fitting = (
        units
        for units in candidates
        if least <= np.median(trades.amount[rows] / trades.volume[rows]) * units[1] / units[0] < most
    )
    return next(fitting, (match.stated_unit("volume"), match.stated_unit("amount")))


def describe(units: Units, match: Match) -> list[str]:
    words = {
        Message("volume"): {1: Message("shares"), 10: Message("lots of ten"), 100: Message("lots")},
        Message("amount"): {1: Message("yuan"), 1000: Message("thousands of yuan")},
    }
    return [
        Message(
            "{name} in {unit}",
            name=Message(name),
            unit=words[name].get(int(unit), Message("units of {unit:,.0f}", unit=unit)),
        )
        if unit
        else Message("{name} in an unknown unit", name=Message(name))
        for name, unit in zip(words, units, strict=True)
        if name in match.origins
    ]


def unit_cautions(units: Units, match: Match) -> tuple[str, ...]:
    is_unknown = any(not unit and name in match.origins for name, unit in zip(("volume", "amount"), units, strict=True))
    return (_NO_UNIT,) if is_unknown else ()


def with_units(table: pa.Table, units: Units) -> pa.Table:
    volume, amount = (pa.scalar(unit, pa.float64()) for unit in units)
    return with_columns(table, volume_unit=volume, amount_unit=amount)


def change_units(match: Match, continues: np.ndarray, vendor: Vendor) -> tuple[float | None, float | None]:
    """Returns the factors by which to multiply the change and the percentage change.

    Both are None if these columns ignore ex-dates, and so would hide them.
    """
    if "pre_close" in match.origins and vendor.change_knows_ex_dates:
        return 1, 1
    close, change, percent = (match.numbers(name) for name in ("close", "_change", "_change_pct"))
    with np.errstate(all="ignore"):
        seen = np.where(continues, (close / np.roll(close, 1) - 1) * 100, np.nan)
        stated = np.where(np.isnan(change), seen, change / (close - change) * 100)
        ratios = (stated / percent)[np.isfinite(stated / percent) & (stated != 0)]
        # A spreadsheet keeps a percentage as a fraction.
        is_fraction = (
            np.median(ratios) > 30
            if len(ratios)
            else np.isfinite(percent).sum() >= 50 and 0 < np.nanpercentile(np.abs(percent), 95) < 0.25
        )
        unit = 100 if is_fraction else 1
        error = np.abs(np.where(np.isnan(change), percent * unit, stated) - seen)
    has_ex_date = np.any(error > 0.02)
    has_split = np.any((seen < -31) & (error <= 0.02))
    is_blind = vendor.change_knows_ex_dates is None and (has_split or np.isfinite(error).sum() > 500)
    return (None, None) if not has_ex_date and (is_blind or vendor.change_knows_ex_dates is False) else (1, unit)
