"""The demo's own home."""

import json
from datetime import date, datetime, timedelta

from stock_assets.config.home import SYNTHETIC_MARKER, Home
from stock_assets.datasets import collected
from stock_assets.demo.details import FUND, INDEX, RECENT_DAYS
from stock_assets.demo.market import synthetic_market
from stock_assets.demo.tree import write_file
from stock_assets.demo.vendor import Vendor
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

NOTICE = "Everything in this folder is synthetic: made up by `stock-assets demo`. None of it is real.\n"
_FROM_IG50 = (
    *("stock_list", "kline", "index_kline", "fund_kline", "minute_kline", "realtime", "l2_sign", "onebyone"),
    *("zlzjzs", "zjlrqs", "suspensions", "longhubang", "bshgt", "corporate_actions", "finance"),
)


def demo_home(named: str | None) -> Home:
    """Returns the folder given, which must be empty or a demo's, or else one beside the user's own home."""
    usual = Home.locate().path
    home = Home.locate(named or usual.with_name(usual.name + "-demo")).create()
    if not home.is_synthetic and any(home.path.iterdir()):
        raise StockAssetsError(
            Message("{path} is in use. Synthetic data needs a home of its own: name an empty folder.", path=home.path)
        )
    (home.path / SYNTHETIC_MARKER).write_text(NOTICE, encoding="utf-8")
    return home


def prepare(home: Home, now: datetime) -> Vendor:
    """Writes a config and the vendor's first year, unless they are there. That year ends before the last close."""
    vendor = Vendor(home)
    if vendor.has_started:
        return vendor
    last = vendor.calendar.shift(vendor.calendar.last_finished(now), -1)
    days = vendor.calendar.days(last - timedelta(days=364), last)
    config = {
        "history_start": str(days[0]),
        "sources": {"ig50": {"root": str(vendor.root), "index_volume_unit": 1}},
        "watchlist": [*synthetic_market(days).symbols[::60], FUND],
        "indices": [INDEX],
        "benchmark": INDEX,
        "factors": {"volume_surge": "MA(V, 5) / MA(V, 60)"},
        "screens": {"golden_cross": "CROSS(MA(C, 5), MA(C, 20))"},
        "strategies": {"weekly_reversal": {"rank": "reversal_20", "top": 20}},
    }
    write_file(home.config, json.dumps(config, indent=2))
    write_file(vendor.root / SYNTHETIC_MARKER, NOTICE)
    vendor.start(days)
    return vendor


def days_to_collect(days: list[date]) -> dict[str, list[date]]:
    """Returns the days of the first year on which each dataset is collected. Most have only the last."""
    lengths = dict.fromkeys(("kline", "index_kline"), len(days))
    lengths |= dict.fromkeys(("fund_kline", "zjlrqs", "bshgt"), RECENT_DAYS)
    return {
        dataset.name: days[-lengths.get(dataset.name, 1) :]
        for dataset in sorted(collected(), key=lambda table: not (table.is_security_list or table.is_primary))
        if dataset.name in _FROM_IG50
    }
