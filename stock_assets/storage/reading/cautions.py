"""Cautions for anyone who reads adjusted prices."""

import re

from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.text.messages import Message

_ADJUSTED = re.compile(r"\b(kline_hfq|kline_qfq|adj_factor|technical|factors)\b", re.I)
_NEWEST_INPUT = "SELECT max(version) FROM versions WHERE dataset IN ('kline', 'corporate_actions') AND version <= ?"
_READ = "SELECT max(read_version) FROM verdicts WHERE dataset = 'reference_prices'"
_UNSEEN = """SELECT sum(CAST(json_extract(detail, '$.warnings.has_adjustment_data') AS INTEGER))
    FROM verdicts WHERE dataset = 'reference_prices'"""


def unseen_ex_dates(bars: object, whose: str) -> str:
    return Message(
        "{bars:,} bars {whose} have no adjustment data behind them, so an ex-date there may be missed or mistaken. "
        "See `basis` in `adj_factor`, and import corporate actions, bars with `pre_close`, or the missing days.",
        bars=bars,
        whose=whose,
    )


def stale_factors(catalog: Catalog, version: int) -> list[str]:
    changed = catalog.value(_NEWEST_INPUT, version) or 0
    read = catalog.value(_READ) or 0
    if changed > read:
        return [Message("Bars or corporate actions are newer than the adjustment factors. Run `stock-assets refresh`.")]
    return []


def cautions(catalog: Catalog, version: int, query: str) -> list[str]:
    if not _ADJUSTED.search(query):
        return []
    unseen = catalog.value(_UNSEEN)
    return stale_factors(catalog, version) + ([unseen_ex_dates(unseen, Message("in the store"))] if unseen else [])


def unsure_fund_factors(bars_by_basis: dict[str, int]) -> list[str]:
    cautions: list[str] = []
    splits = bars_by_basis.get("inferred")
    if splits:
        cautions.append(
            Message(
                "{splits:,} splits of these funds are worked out from the price, so their ratios may be a little off.",
                splits=splits,
            )
        )
    bars = bars_by_basis.get("previous_close")
    if bars:
        cautions.append(
            Message(
                "On {bars:,} bars of these funds, a distribution would be missed unless `fund_actions` has it. See "
                "`basis` in `fund_adj_factor`.",
                bars=bars,
            )
        )
    return cautions
