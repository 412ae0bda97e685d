"""Telling statements of single quarters from those of the year so far, which are the ones that are stored."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.days import days_in
from stock_assets.collector.files.format import Refused
from stock_assets.collector.files.matched_sheet import MatchedSheet
from stock_assets.text.messages import Message

_LABEL_HEADERS = ("report_type", "report_date_name", "报告类型", "报表类型")
# Reports of the year so far are called 一季报, 中报, 三季报 and 年报.
_SINGLE_QUARTER = re.compile(r"单季|[二三四234]季度$")
_YEAR_TO_DATE = re.compile(r"中报|年报|半年|年度")
_ADVICE = Message("Save the statements by reporting period (按报告期), and the quarters are worked out from them")


def require_year_to_date(sheet: MatchedSheet) -> None:
    if "单季" in f"{sheet.title} {sheet.path.stem}":
        raise Refused(Message("its name or title says that it holds single quarters. {advice}", advice=_ADVICE))
    for header in (header for header in _LABEL_HEADERS if header in sheet.table.column_names):
        labels = [label.strip() for label in sheet.table[header].drop_null().unique().to_pylist()]
        quarters = list(filter(_SINGLE_QUARTER.search, labels))
        # Beside 半年度 and 年度, even 三季度 means nine months.
        if any(map(_YEAR_TO_DATE.search, labels)):
            quarters = [label for label in quarters if "单季" in label]
        if quarters:
            raise Refused(
                Message(
                    "its `{header}` says {quarters}, so it holds single quarters. {advice}",
                    header=header,
                    quarters=quarters[0][:20],
                    advice=_ADVICE,
                )
            )
    if "report_type" not in sheet.table.column_names and _is_revenue_flat(sheet):
        raise Refused(
            Message("its revenue does not grow through the year, so it holds single quarters. {advice}", advice=_ADVICE)
        )


def _is_revenue_flat(sheet: MatchedSheet) -> bool:
    """Tells whether nearly every annual report has less than twice the revenue of its first quarter."""
    if "revenue" not in sheet.match.origins:
        return False
    periods = days_in(sheet.match.text("report_date"))
    columns = {"symbol": sheet.stocks.cast(pa.string()), "year": pc.year(periods), "month": pc.month(periods)}
    reports = pa.table(columns | {"revenue": sheet.match.numbers("revenue")}).filter(pc.field("revenue") > 0)
    first, annual = (reports.filter(pc.field("month") == month) for month in (3, 12))
    years = first.join(annual, ["symbol", "year"], join_type="inner", right_suffix="_annual")
    flat_years = pc.sum(pc.less(years["revenue_annual"], pc.multiply(years["revenue"], 2))).as_py() or 0
    return bool(years.num_rows >= 3 and flat_years > 0.8 * years.num_rows)
