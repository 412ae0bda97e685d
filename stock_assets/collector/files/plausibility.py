"""Refusing bars that are sound row by row, yet are not the unadjusted bars that the store holds."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import Refused
from stock_assets.collector.files.units import Trades
from stock_assets.datasets.batches.cells import read_numbers
from stock_assets.text.messages import Message

_ADVICE = Message(
    "Only unadjusted prices are stored, and `kline_qfq` and `kline_hfq` are derived from them. Save it as 不复权"
)
_ADJUSTED = re.compile(r"[前后]复权|(?<![a-z])[qh]fq(?![a-z])", re.I)
_LONGER = re.compile(r"[周月季年]线|weekly|monthly", re.I)
# A few bars may have a wrong amount, but not this many in a row.
STRAYS_IN_A_ROW = 8


def require_no_word_of_adjustment(table: pa.Table, path: Path, title: str, trusts_names: bool) -> None:
    word = _ADJUSTED.search(title)
    if word:
        raise Refused(
            Message("its title says {word}, so its prices are adjusted. {advice}", word=word[0], advice=_ADVICE)
        )
    if (
        "adjustflag" in table.column_names
        and pc.any(pc.match_substring_regex(table["adjustflag"], r"^\s*[12]")).as_py()
    ):
        raise Refused(Message("its `adjustflag` is not 3, so its prices are adjusted. {advice}", advice=_ADVICE))
    folder = path.absolute().parent.name
    # A long folder name may be about something else.
    is_short = len(re.findall(r"[^_ -]+", folder)) <= 2
    word = _ADJUSTED.search(f"{path.stem} {folder}" if is_short else path.stem)
    if word and trusts_names and "不复权" not in title:
        raise Refused(
            Message(
                "its path says {word}, so its prices are taken as adjusted. If not, give --unadjusted", word=word[0]
            )
        )


def require_unadjusted(
    trades: Trades, yuan_per_share: float, is_orderly: np.ndarray, decimals: int, is_history: bool
) -> None:
    """Refuses prices that look adjusted.

    The rows must be in order of symbol and time. `is_orderly` marks those whose average price must be in range.
    """
    prices = trades.prices[1]
    ticks = prices[(prices > 0) & np.isfinite(prices)] * 10**decimals
    # Single precision is good to seven digits.
    off_tick = np.count_nonzero(np.abs(ticks - np.rint(ticks)) > np.maximum(0.001, ticks * 2e-7))
    if off_tick > max(2, 0.05 * len(ticks)) or 0 < off_tick == len(ticks):
        raise Refused(
            Message(
                "{off_tick:,} of its prices are finer than the exchange's tick, so they are adjusted. {advice}",
                off_tick=off_tick,
                advice=_ADVICE,
            )
        )
    rows = trades.is_testable & is_orderly
    sides = trades.side(yuan_per_share)[rows]
    if not sides.any():
        return
    # A row in another unit says nothing about adjustment, and is left for the rules to reject.
    for power in (-4, -3, -2, -1, 1, 2, 3, 4):
        sides[trades.side(yuan_per_share * 10.0**power)[rows] == 0] = 0
    span = max(5, min(STRAYS_IN_A_ROW, len(sides)))
    is_run = len(sides) >= span and np.abs(np.convolve(sides, np.ones(span), "valid")).max() == span
    if (
        is_run
        or abs(sides.sum()) > max(10, 0.3 * len(sides))
        or (is_history and _drifts(trades, yuan_per_share, rows, sides))
    ):
        raise Refused(
            Message(
                "amount / volume lies outside the range of {sides:,} of its {count:,} bars in any unit, as it does "
                "when prices are adjusted. {advice}",
                sides=np.count_nonzero(sides),
                count=len(sides),
                advice=_ADVICE,
            )
        )


def _drifts(trades: Trades, yuan_per_share: float, rows: np.ndarray, sides: np.ndarray) -> bool:
    """Tells whether the average prices near the first one out of range lean the same way as it does.

    A small dividend takes few averages out of range, but moves all those near them the same way.
    """
    middle = sum(trades.match.numbers(name) for name in ("open", "high", "low", "close"))
    drift = trades.amount[rows] / trades.volume[rows] * yuan_per_share / (np.asarray(middle)[rows] / 4) - 1
    first = int(np.abs(sides).argmax())
    near = drift[max(0, first - 10) : first + 10] * sides[first]
    return bool(len(near) >= 5 and np.mean(near > 0) >= 0.8 and np.median(near) > 0.003)


def require_sign_of_true_prices(trades: Trades, days: np.ndarray, continues: np.ndarray, names: str) -> None:
    """Refuses bars whose volumes may be adjusted along with their prices, unless something shows that they are not.

    An adjusted series has no ex-dates: its reference price is always the close before, and it never gaps past a limit.
    """
    match = trades.match
    if "不复权" in names:
        return
    if "factor" in match.table.column_names and np.all(np.asarray(read_numbers(match.table["factor"]).values) == 1):
        return
    previous_close = np.roll(match.numbers("close"), 1)
    is_next_day = continues & (np.diff(days, prepend=days[:1]) <= 4)
    # A new listing trades without limits for five days.
    is_seasoned = np.convolve(continues, np.ones(5))[: len(continues)] == 5
    is_gap = is_seasoned & (match.numbers("open") < 0.78 * previous_close)
    # Over a missing day, a reference price would differ too. Then the days are more than one apart.
    is_ex_date = (np.diff(days, prepend=days[:1]) == 1) & (match.numbers("pre_close") < 0.998 * previous_close - 0.011)
    if not np.any(is_next_day & (is_gap | is_ex_date)):
        raise Refused(
            Message(
                "it has the columns of JoinQuant or RiceQuant, which adjust prices and volumes by default, and no "
                "ex-date shows that these are not. If you asked for fq=None or adjust_type='none', give --unadjusted"
            )
        )


def require_daily(trades: Trades, days: np.ndarray, continues: np.ndarray, path: Path, title: str) -> None:
    gaps = np.diff(days).astype(int)[continues[1:]]
    # If each bar's reference price is the close of the bar before, no trading day lies between them.
    is_chained = np.all((trades.match.numbers("pre_close") == np.roll(trades.match.numbers("close"), 1))[continues])
    is_enough = len(gaps) >= 8 or (len(gaps) >= 2 and is_chained)
    shares = (np.mean((gaps >= low) & (gaps <= high)) for low, high in ((5, 9), (25, 36)))
    if _LONGER.search(f"{title} {path.stem}") or (is_enough and max(shares) > 0.75):
        raise Refused(
            Message(
                "its bars are of weeks or months, which are worked out from daily ones. If they are daily, give "
                "--dataset kline"
            )
        )


def require_decimal_points(prices: pa.Array) -> None:
    prices = prices[:1000]
    commas = prices.filter(pc.ends_with(pc.utf8_rtrim(prices, "0123456789 "), ","))
    if len(commas) and not pc.any(pc.match_substring(prices, ".")).as_py():
        raise Refused(
            Message("its prices, such as {commas!r}, must have a decimal point, not a comma", commas=commas[0].as_py())
        )
