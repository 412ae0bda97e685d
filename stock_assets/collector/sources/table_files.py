"""Users' tables, from any vendor and in any tabular format. Their headers say what they hold."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.delimited import UNKNOWN_COLUMNS
from stock_assets.collector.files.format import (
    BAR_DATASETS,
    DATASETS_BY_SYMBOL,
    FileFormat,
    ImportOptions,
    NotUnderstood,
    Reading,
)
from stock_assets.collector.files.headers import ALSO_READ, DECLINED, KINDS, VENDORS
from stock_assets.collector.files.layouts import layout
from stock_assets.collector.files.matched_sheet import MatchedSheet
from stock_assets.collector.files.matching import UNNAMED, Match
from stock_assets.collector.files.readers import READERS
from stock_assets.collector.files.sheets import ENDINGS, read_sheets
from stock_assets.collector.files.units import with_turnover_settled
from stock_assets.text.messages import Message, joined

_KIND_OF_DATASET = {
    **{kind: kind for kind in KINDS if kind not in (*DATASETS_BY_SYMBOL, "index_stays")},
    **dict.fromkeys(DATASETS_BY_SYMBOL["factors"].values(), "factors"),
    **dict.fromkeys((*BAR_DATASETS.values(), "minute_kline"), "bars"),
}
# A table of a key's kind also has the headers of the kinds listed for it, and is not read as those.
_IMPLIES = {
    "bars": ("onebyone", "realtime", "finance", "name_changes"),
    "corporate_actions": ("finance", "name_changes"),
    "finance": ("name_changes",),
    "fund_actions": ("corporate_actions", "finance"),
    "limit_details": ("published_limits", "published_valuation"),
    "index_weights": ("index_lists",),
    "industry_changes": ("industry_names", "name_changes"),
    "bond_terms": ("name_changes", "conversion_prices"),
}
_NOT_OF_LISTS = {
    "bars": ("close",),
    "onebyone": ("price",),
    "finance": ("eps", "revenue", "total_net_profit", "total_assets"),
}
_LISTS = ("st_list", "stock_list")


def read(path: Path, options: ImportOptions) -> list[Reading]:
    readings: list[Reading] = []
    passed_over = []
    for number, sheet in enumerate(read_sheets(path)):
        try:
            matches = _matches(with_turnover_settled(sheet.table), options)
        except NotUnderstood as reason:
            passed_over.append((sheet, reason))
            continue
        by_match = [READERS[match.kind](MatchedSheet(match, path, sheet.title, options)) for match in matches]
        sheet_readings = [reading for of_match in by_match for reading in of_match]
        unread = _unread(
            [match for match, of_match in zip(matches, by_match, strict=True) if of_match] or matches, sheet_readings
        )
        readings += [replace(reading, sheet=number, unread=unread) for reading in sheet_readings]
    if not readings:
        raise passed_over[0][1]
    cautions = [
        Message("the sheet {title} is passed over: {why}", title=sheet.title[-40:], why=why)
        for sheet, why in passed_over
    ]
    return [replace(readings[0], cautions=(*readings[0].cautions, *cautions)), *readings[1:]]


def _unread(matches: list[Match], readings: list[Reading]) -> tuple[str, ...]:
    """Returns the headers of the columns that no table takes anything from."""
    read = set(ALSO_READ).union(*(match.headers_read for match in matches))
    read.update(name for reading in readings if reading.kind == "stock_history" for name in reading.table.column_names)
    if "f_ann_date" in read:
        read.add("ann_date")
    table = matches[0].table
    named = (name for name in table.column_names if not name.startswith("_") and name not in read)
    return tuple(name for name in named if not (name.startswith(UNNAMED) and table[name].null_count == len(table)))


def _matches(table: pa.Table, options: ImportOptions) -> list[Match]:
    """Returns every kind that the table can be read as. One table can hold several, such as bars and money flow."""
    if options.dataset:
        kind = _KIND_OF_DATASET.get(options.dataset)
        if kind not in READERS:
            raise NotUnderstood(Message("no table is read as {dataset}", dataset=options.dataset))
        match = Match(str(kind), table)
        if match.lacking:
            raise NotUnderstood(_lacks(match))
        return [match]
    declined = [other for other in DECLINED if set(other.headers.split()) <= set(table.column_names)]
    every = {kind: Match(kind, table) for kind in READERS}
    complete = {kind: match for kind, match in every.items() if not match.lacking}
    implied = [kind for first, kinds in _IMPLIES.items() if first in complete for kind in kinds]
    if not any(map(_has_days, complete.values())) or "finance" in complete:
        # A report or a list of stocks can have a few such figures, which are of no known day.
        implied += ["published_valuation"] if "bars" not in complete else []
    for kind in (*implied, *(kind for other in declined for kind in other.resembles)):
        complete.pop(kind, None)
    if "display_name" in table.column_names:
        complete.pop("name_changes", None)
    if {"onebyone", "realtime"} <= complete.keys():
        symbols = table[complete["realtime"].header("_symbol")]
        is_ticks = len(symbols.unique()) < len(symbols) or (
            len(symbols) == 1 and "side" in complete["onebyone"].origins
        )
        del complete["realtime" if is_ticks else "onebyone"]
    others = [match for kind, match in complete.items() if kind not in _LISTS]
    if others:
        return others
    certain = _certain_list(complete)
    if certain:
        return [certain]
    if declined:
        raise NotUnderstood(declined[0].reason)
    return [_likely_list(table, every, complete)]


def _has_days(match: Match) -> bool:
    return "_day" in match.origins and match.header("_day") != "updatedate"


def _is_all_st(complete: dict[str, Match]) -> bool:
    return "st_list" in complete and pc.all(pc.match_substring_regex(complete["st_list"].text("name"), "ST|退")).as_py()


def _certain_list(complete: dict[str, Match]) -> Match | None:
    """Returns the kind of list that the table has the telling column of, whatever else it has."""
    if _is_all_st(complete) and "type_name" in complete["st_list"].table.column_names:
        return complete["st_list"]
    listed = complete.get("stock_list")
    if listed and "list_date" in listed.origins:
        days = listed.text("_day")
        if days is None or listed.header("_day") == "updatedate" or pc.count_distinct(days).as_py() <= 1:
            return listed
    return None


def _likely_list(table: pa.Table, every: dict[str, Match], complete: dict[str, Match]) -> Match:
    """Codes and names alone make a list. Beside prices or figures, they are a table that lacks something."""
    for kind, columns in _NOT_OF_LISTS.items():
        if not every[kind].origins.keys().isdisjoint(columns):
            raise NotUnderstood(_lacks(every[kind]))
    if _is_all_st(complete):
        return complete["st_list"]
    has_figures = any(re.search("利润|收入|资产|现金流", name) for name in table.column_names)
    if "stock_list" in complete and "_day" not in every["bars"].origins and not has_figures:
        return complete["stock_list"]
    names = [name[:20] for name in table.column_names if not name.startswith((UNNAMED, "_"))]
    more = ", ..." if len(names) > 8 else ""
    raise NotUnderstood(
        Message(
            "{unknown_columns} ({names}{more})", unknown_columns=UNKNOWN_COLUMNS, names=", ".join(names[:8]), more=more
        )
    )


def _lacks(match: Match) -> str:
    needs = joined(
        ", ", ("figures" if "_is_filing" in need else need.partition("|")[0].lstrip("_") for need in match.lacking)
    )
    return Message("to be read as {title}, it lacks columns for {needs}", title=KINDS[match.kind].title, needs=needs)


_FORMAT = FileFormat(
    ENDINGS,
    read,
    {
        (dataset, f"{vendor}.table"): partial(layout, kind)
        for dataset, kind in _KIND_OF_DATASET.items()
        for vendor in VENDORS
    },
)
FORMATS = (_FORMAT,)
