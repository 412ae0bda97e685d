"""What ig50's keys mean. They are reused: `zs`, `ud`, `ts` and `mc` each mean several things."""

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.columns import map_distinct
from stock_assets.datasets.batches.layouts import Field, Layout, Total

REASONS = {
    "zpl7": "日涨幅偏离值达7%",
    "dpl7": "日跌幅偏离值达7%",
    "z20": "三日涨幅偏离值累计达20%",
    "df15": "三日跌幅偏离值累计达20%",
    "h20": "日换手率达20%",
    "zf15": "日振幅达15%",
    "st15": "ST三日涨幅偏离值累计达15%",
    "st12": "ST三日涨幅偏离值累计达12%",
    "std15": "ST三日跌幅偏离值累计达15%",
    "std12": "ST三日跌幅偏离值累计达12%",
    "wxz": "无价格涨跌幅限制",
    "wxztp": "无价格涨跌幅限制且盘中停牌",
}


def _volume_unit(raw: pa.Table) -> pa.Array:
    """Returns the unit of volume.

    It comes from the config, and is kept with the rows so that they can be cleaned again.
    """
    return (
        raw["_volume_unit"].cast(pa.float64()) if "_volume_unit" in raw.column_names else pa.repeat(1.0, raw.num_rows)
    )


def _rights_per_share(raw: pa.Table) -> pa.Array:
    """Reads the ratio of a rights issue from its description, such as 每10股配3股, because no field holds it."""
    if "pgms" not in raw.column_names:
        return pa.nulls(raw.num_rows, pa.float64())
    rights = pc.extract_regex(raw["pgms"], r"每10股配(?P<shares>\d+(?:\.\d+)?)股")
    return pc.round(pc.divide(pc.struct_field(rights, "shares").cast(pa.float64()), 10.0), 8)


def _renamed(**keys: str) -> dict[str, Field]:
    return {column: Field(key) for column, key in keys.items()}


_PRICES = {**_renamed(open="o", high="h", low="l"), "volume": Field("v", _volume_unit)}
INDEX_BAR: Layout = {**_PRICES, **_renamed(close="c", pre_close="zs", amount="e", _written_at="ud")}
BAR: Layout = {**INDEX_BAR, **_renamed(_change="zde", _change_pct="zd")}
MINUTE_BAR: Layout = {**INDEX_BAR, **_renamed(level="_level", bar_time="d")}
QUOTE: Layout = {
    **_PRICES,
    **_renamed(price="p", pre_close="yc", amount="cje", turnover_pct="hs", pb="sjl"),
    **_renamed(total_value="sz", float_value="lt", up_limit="bpl", down_limit="spl"),
    "quote_time": Field(("sud", "t")),
}
FINANCE: Layout = _renamed(
    report_date="date",
    eps="jqmg",
    book_value_per_share="mgjzad",
    cash_flow_per_share="mgjy",
    recurring_profit="kflr",
    total_assets="zzc",
    roe_pct="jqjz",
    gross_margin_pct="xsml",
    net_margin_pct="xsjl",
    debt_ratio_pct="zcfzl",
    revenue_growth_pct="zysr",
    profit_growth_pct="jlzz",
)
L2: Layout = {
    **_renamed(main_net="mna", main_net_pct="mnr", retail_net_pct="rna", active_buy_net="mbna"),
    **_renamed(
        main_net_3d="m3da", main_net_5d="m5da", main_net_10d="m10da", ddx="ddx", ddy="ddy", ddz="ddz", ddf="ddf"
    ),
    "main_net_5min": Field(("m5ma", "m5a")),
    "quote_time": Field(("sud", "t")),
}
TICK: Layout = {
    **_renamed(sequence="_row", tick_time="t", price="p", trades="n"),
    "volume": Field("v", _volume_unit),
    "side": Field("ts", codes={"0": "neutral", "1": "buy", "2": "sell"}),
}
MINUTE_FLOW: Layout = _renamed(
    flow_time="t", inflow="lrzj", outflow="lczj", net="jlr", net_pct="jlrl", main_net_pct="lrl", retail_net_pct="shlrl"
)
DAILY_FLOW: Layout = _renamed(net="jlr", net_pct="jlrl", main_net="zljlr", main_net_pct="zljlrl")
DRAGON_TIGER: Layout = {
    "reason": lambda raw: map_distinct(raw["_reason"], lambda key: REASONS.get(key, key), pa.string()),
    "close": Field("c"),
    "amount": Field("e", 10_000, 2),
}
NORTHBOUND: Layout = {
    "channel": Field("_channel"),
    "net_buy": Field("jme", 1e6, 0),
    "buy_amount": Field("mr", 1e6, 0),
    "sell_amount": Field("mc", 1e6, 0),
    "inflow": Field("drlr", 1e6, 0),
    "quota_left": Field("drye", 1e6, 0),
    "amount": Total((Field("mr", 1e6), Field("mc", 1e6)), 0),
}
ACTIONS: Layout = {
    "kind": Field("_kind"),
    "ex_date": Field(("cdate", "cqrq")),
    "plan_date": Field(("sdate", "ggrq")),
    "record_date": Field(("edate", "djrq")),
    "cash": Field("send", 0.1, 8),
    "bonus_shares": Total((Field("give", 0.1), Field("change", 0.1)), 8),
    "rights_shares": _rights_per_share,
    "rights_price": Field("pgjg"),
}
