"""Tushare's three statements and its ratios, joined into one row for each version of a report."""

from datetime import timedelta
from functools import reduce
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import field, filed, stacked
from stock_assets.collector.source import FetchRequest
from stock_assets.collector.sources.tushare.api import TushareApi
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.disclosure import periods_reported

if TYPE_CHECKING:
    import pandas as pd

_LINES = {
    "income": {
        **{"revenue": "total_revenue", "net_profit": "n_income_attr_p", "total_net_profit": "n_income"},
        **{
            "eps": "basic_eps",
            "total_cost": "total_cogs",
            "operating_cost": "oper_cost",
            "selling_expense": "sell_exp",
        },
        **{"admin_expense": "admin_exp", "research_expense": "rd_exp", "finance_expense": "fin_exp"},
        **{"operating_profit": "operate_profit", "total_profit": "total_profit", "income_tax": "income_tax"},
    },
    "balancesheet": {
        **{"total_assets": "total_assets", "total_liabilities": "total_liab", "equity": "total_hldr_eqy_exc_min_int"},
        **{"total_shares": "total_share", "monetary_funds": "money_cap", "receivables": "accounts_receiv"},
        **{"inventory": "inventories", "current_assets": "total_cur_assets", "fixed_assets": "fix_assets"},
        **{"goodwill": "goodwill", "payables": "acct_payable", "short_term_loans": "st_borr"},
        **{"current_liabilities": "total_cur_liab", "long_term_loans": "lt_borr"},
        "total_equity": "total_hldr_eqy_inc_min_int",
        "bills_receivable": "notes_receiv",
        "other_receivables": "oth_receiv",
        "construction_in_progress": "cip",
        "intangible_assets": "intan_assets",
        "development_costs": "r_and_d",
        "advance_receipts": "adv_receipts",
        "dividends_payable": "div_payable",
        "long_term_debt_due": "non_cur_liab_due_1y",
        "bonds_payable": "bond_payable",
        "undistributed_profit": "undistr_porfit",
    },
    "cashflow": {
        **{"operating_cash_flow": "n_cashflow_act", "investing_cash_flow": "n_cashflow_inv_act"},
        **{"financing_cash_flow": "n_cash_flows_fnc_act", "capital_expenditure": "c_pay_acq_const_fiolta"},
        "cash_from_sales": "c_fr_sale_sg",
        "operating_cash_inflow": "c_inf_fr_operate_a",
        "investing_cash_outflow": "stot_out_inv_act",
        "net_cash_flow": "n_incr_cash_cash_equ",
    },
    "fina_indicator": {
        **{"recurring_profit": "profit_dedt", "book_value_per_share": "bps", "cash_flow_per_share": "ocfps"},
        **{"roe_pct": "roe_waa", "average_roe_pct": "roe", "gross_margin_pct": "grossprofit_margin"},
        **{"net_margin_pct": "netprofit_margin", "debt_ratio_pct": "debt_to_assets"},
        **{"revenue_growth_pct": "tr_yoy", "profit_growth_pct": "netprofit_yoy"},
    },
}
# These are the latest consolidated figures, last year's as reprinted this year, and those from before a change.
_LATEST = "1"
_REPRINTED = "4"
_ORIGINAL = "5"
_YEAR = timedelta(days=366)
_KEY = ["ts_code", "end_date", "_announced", "_is_update"]

LAYOUT: Layout = {
    "report_date": Field("end_date"),
    "announce_date": Field("_announced"),
    # An update that has the first publication's date can count only from the day on which we saw it.
    "seen_date": lambda raw: pc.if_else(raw["_is_update"], raw["_day"], None),
    **{column: Field(name) for lines in _LINES.values() for column, name in lines.items()},
}


def _versions(table: pa.Table, lines: list[str]) -> "pd.DataFrame":
    """Returns, for each report and day of publication, the first row, and the last one if it differs."""
    frame = table.to_pandas().reindex(
        columns=[*_KEY[:2], "ann_date", "f_ann_date", "report_type", "update_flag", *lines]
    )
    frame["_announced"] = frame[["ann_date", "f_ann_date"]].astype("string").fillna("").max(axis=1)
    frame["is_later"] = frame["report_type"] != _ORIGINAL
    frame = frame.sort_values(["is_later", "update_flag"], kind="stable").drop_duplicates([*_KEY[:3], *lines])
    frame["_is_update"], frame["_was_updated"] = frame.duplicated(_KEY[:3]), frame["update_flag"] == "1"
    return frame.drop_duplicates(_KEY, keep="last")[[*_KEY, "_was_updated", *lines]].astype(
        dict.fromkeys([*_KEY[:3], *lines], "string[python]")
    )


def _ratios_as_known(ratios: "pd.DataFrame", income: "pd.DataFrame") -> "pd.DataFrame":
    """The ratios carry only the first date. Where the profit was restated, the last of them are of that later day."""
    report = _KEY[:2]
    profits = income.dropna(subset="n_income_attr_p").sort_values(["_announced", "_is_update"])
    profits = profits.drop_duplicates([*report, "n_income_attr_p"])
    restated = profits[profits.duplicated(report)].drop_duplicates(report, keep="last")
    later = ratios.sort_values("_is_update").merge(restated[_KEY], "left", report, suffixes=("", "_restated"))
    is_moved = later["_announced_restated"].notna() & ~later.duplicated(report, keep="last") & later["_was_updated"]
    for name in ("_announced", "_is_update"):
        later[name] = later[name].mask(is_moved, later[f"{name}_restated"]).astype(ratios[name].dtype)
    return later[ratios.columns].drop_duplicates(_KEY, keep="last")


def _joined(source: TushareApi, request: FetchRequest, ending: str, **which: str) -> pa.Table:
    frames = []
    for api, columns in _LINES.items():
        lines = list(columns.values())
        has_types = api != "fina_indicator"
        fields = ",".join(
            [
                "ts_code",
                "end_date",
                "ann_date",
                "update_flag",
                *(["f_ann_date", "report_type"] if has_types else []),
                *lines,
            ]
        )
        types = (
            [{"report_type": report_type} for report_type in (_LATEST, _REPRINTED, _ORIGINAL)] if has_types else [{}]
        )
        types = types[:1] if request.is_probe else types
        frames.append(
            _versions(
                stacked([source.call(api + ending, fields, request.is_probe, **which, **of_type) for of_type in types]),
                lines,
            )
        )
    frames[-1] = _ratios_as_known(frames[-1], frames[0])
    joined = reduce(
        lambda left, right: left.merge(right, "outer", _KEY), (frame.drop(columns="_was_updated") for frame in frames)
    )
    schema = pa.schema((name, pa.bool_() if name == "_is_update" else pa.string()) for name in joined.columns)
    table = pa.Table.from_pandas(joined, schema, preserve_index=False).replace_schema_metadata()
    table = table if table.num_rows else schema.empty_table()
    return filed(table, symbols_of(field(table, "ts_code")), request.last)


def of_the_market(source: TushareApi, request: FetchRequest) -> pa.Table:
    """A year more is asked for, because each report reprints the figures of the year before."""
    first = request.first if request.is_probe else request.first - _YEAR
    periods = periods_reported(first, request.last)[: 1 if request.is_probe else None]
    tables = []
    for done, period in enumerate(periods):
        request.progress(done, len(periods))
        tables.append(_joined(source, request, "_vip", period=f"{period:%Y%m%d}"))
    return stacked(tables)


def of_one_stock(source: TushareApi, request: FetchRequest) -> pa.Table:
    return _joined(source, request, "", ts_code=request.symbol, start_date=f"{request.first - _YEAR:%Y%m%d}")
