"""The groups that a stock was in on each day: indices and industries."""

from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.formula.fields import INDUSTRIES, text_of
from stock_assets.analyzer.panel.dated import Dated, in_force, keys_of
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import day_numbers, floats, map_distinct
from stock_assets.datasets.origins import INDUSTRY, MEMBERS, WEIGHTS
from stock_assets.market.indices import INDEX_SIZES
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Indices are reviewed every half year, and their weights are published every month.
MEMBERS_DAYS = 183
WEIGHTS_DAYS = 70
_PERIODS = "SELECT *, first_day AS since FROM index_members WHERE index_symbol = $index"
_WEIGHTS = """SELECT symbol, weight_date + 1 AS since, weight_pct FROM index_weights WHERE index_symbol = $index
    QUALIFY sum(weight_pct) OVER (PARTITION BY weight_date) > 95"""


def _panel_days(market: Market) -> np.ndarray:
    return market.panel.days.astype(np.int64)


def in_index(market: Market, name: str) -> np.ndarray:
    index = text_of(name)[1]
    periods = market.query(_PERIODS, {"index": index}, MEMBERS.tables)
    if not periods.num_rows:
        return market.nothing
    known_until = day_numbers(periods["known_through"])[0] + MEMBERS_DAYS
    ends = np.where(periods["last_day"].is_null(), known_until, day_numbers(periods["last_day"]))
    dated = Dated.of(market, periods.append_column("end", pa.array(ends)))
    days = _panel_days(market)
    is_member = dated.on_bars(market, "end")["end"] >= days[market.panel.day]
    counts = np.searchsorted(np.sort(day_numbers(periods["since"])), days, "right") - np.searchsorted(
        np.sort(ends), days
    )
    # While members are lacking, any other stock may be one of them.
    is_whole = counts >= max(1, 0.98 * INDEX_SIZES.get(str(index), 0))
    return np.where(is_member, 1.0, np.where(is_whole[market.panel.day], 0.0, np.nan))


def index_weight(market: Market, name: str) -> np.ndarray:
    """The weights at a day's close are published after it, so they count from the next day."""
    weights = market.query(_WEIGHTS, {"index": text_of(name)[1]}, WEIGHTS.tables)
    days = _panel_days(market)
    published = np.unique(day_numbers(weights["since"]))
    newest = np.append(published, -WEIGHTS_DAYS)[np.searchsorted(published, days, "right") - 1]
    dated = Dated.of(market, weights.append_column("published", pa.array(day_numbers(weights["since"]))))
    last = dated.on_bars(market, "published", "weight_pct")
    values = np.where(last["published"] == newest[market.panel.day], last["weight_pct"], 0.0)
    return np.where((days - newest <= WEIGHTS_DAYS)[market.panel.day], values, np.nan)


def published_weights(market: Market, index: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns which publication holds at each day's close, or -1, and the weights by publication and stock."""
    table = market.query(_WEIGHTS, {"index": index}, WEIGHTS.tables)
    published, publication = np.unique(day_numbers(table["since"]) - 1, return_inverse=True)
    # A member that has no bars lands in a spare place at the end.
    weights = np.zeros((len(published), len(market.panel.symbols) + 1))
    weights[publication, market.stocks_of(table["symbol"])] = floats(table["weight_pct"])
    days = _panel_days(market)
    newest = np.searchsorted(published, days, "right") - 1
    is_recent = days - np.append(published, 0)[newest] <= WEIGHTS_DAYS
    return np.where(is_recent, newest, -1), weights[:, :-1]


def industries(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    table = market.query(sql_text("analysis/industries_by_day"), {}, INDUSTRY.tables)
    columns = {name: _industry_column(table, *text_of(name)) for name in names}
    dated = Dated.of(market, pa.table({"symbol": table["symbol"], "since": table["since"], **columns}))
    return dated.on_bars(market, *names)


def industries_at(market: Market, days: np.ndarray) -> np.ndarray:
    """Returns the number of each stock's industry on each of these days, with 0 where it is unknown."""
    dated = Dated.read(market, sql_text("analysis/industries_by_day"), INDUSTRY.tables)
    groups = np.nan_to_num(dated.values("group_1")).astype(np.int16)
    # The industries are looked up only for the days on which some stock has changed its own.
    changes = np.unique(day_numbers(dated.table["since"]))
    stage = np.searchsorted(changes, _panel_days(market)[days], "right")
    _, firsts, place = np.unique(stage, return_index=True, return_inverse=True)
    keys = keys_of(np.arange(len(market.panel.symbols)), market.panel.days[days[firsts], None])
    return np.asarray(groups[in_force(dated.keys, keys)][place])


def industry_names(market: Market) -> pa.Array:
    """Returns the name for each number that the field INDUSTRY has."""
    table = market.query(
        f"SELECT DISTINCT group_1, level_1 FROM ({sql_text('analysis/industries_by_day')})", {}, INDUSTRY.tables
    )
    names = dict(zip(*table.to_pydict().values(), strict=True))
    return pa.array([names.get(number) for number in range(len(names) + 1)], pa.string())


def _industry_column(table: pa.Table, field: str, text: str | None) -> np.ndarray:
    """Returns each row's number of its group or, given a text, whether that is the name of its industry."""
    level = INDUSTRIES.index(field) + 1
    if text is None:
        return floats(table[f"group_{level}"])
    # Plain INDUSTRY takes a name of any level. Shenwan tells the levels of one name apart by Ⅱ and Ⅲ.
    levels = [table[f"level_{depth}"] for depth in ((1, 2, 3) if level == 1 else (level,))]
    matches = [
        floats(map_distinct(names, lambda name: text in (name.upper(), name.upper().rstrip("ⅡⅢ")), pa.bool_()))
        for names in levels
    ]
    # A list's own industries count as the first level, and must not decide which of Shenwan's levels is meant.
    is_shenwans = np.asarray(table["is_shenwans"])
    meant = next((match for match in matches if (match[is_shenwans] == 1).any()), matches[0])
    if ((meant == 1) | (matches[0] == 1)).any():
        return np.where(matches[0] == 1, 1.0, meant)
    known = sorted({name for names in levels for name in names.drop_null().unique().to_pylist()})
    if not known:
        return np.full(table.num_rows, np.nan)
    alike = get_close_matches(text, known, 5, 0.4) or known[:5]
    raise StockAssetsError(
        Message(
            "No stock has an industry named {text}. Some that exist are {alike}.", text=text, alike=", ".join(alike)
        )
    )
