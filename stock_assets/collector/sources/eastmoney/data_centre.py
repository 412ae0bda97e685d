"""Reading a report of East Money's data centre."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import field, filed, parse_json, stacked, text_table
from stock_assets.collector.source import FetchError, FetchRequest
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.paging import Row, every_row
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.market.calendar import ONE_DAY
from stock_assets.text.messages import Message

NO_ROWS = "9201"
# It refuses any later page, as if it were busy.
MOST_PAGES = 100


class TooManyPages(FetchError):
    pass


def _page(body: bytes) -> tuple[list[Row], int]:
    reply = parse_json(body)
    if reply["code"] == NO_ROWS:
        return [], 0
    if reply["code"] != "0":
        raise FetchError(Message("it answered with the code {code!s:.20}", code=reply["code"]))
    return reply["result"]["data"], int(reply["result"]["count"])


def report(
    source: WebSource, request: FetchRequest, name: str, condition: str, order: str, page_rows: int | None = None
) -> pa.Table:
    def get(query: dict[str, object], parse: Callable[[bytes], tuple[list[Row], int]]) -> tuple[list[Row], int]:
        return source.get(
            "reports", "/api/data/v1/get", {**query, "columns": "ALL", "source": "WEB", "client": "WEB"}, parse
        )

    is_set = "report_page_rows" in source.settings.model_fields_set
    size = source.settings.report_page_rows if is_set or not page_rows else page_rows

    def page(number: int) -> tuple[list[Row], int]:
        query = {"reportName": name, "filter": condition, "sortColumns": order, "pageNumber": number}
        query |= {"sortTypes": ",".join("1" for _ in order.split(",")), "pageSize": size}
        rows, length = get(query, _page)
        if number == 1 and length > MOST_PAGES * len(rows) > 0 and not request.is_probe:
            raise TooManyPages(
                Message(
                    "its {name} has more than the {most_pages} pages that it gives", name=name, most_pages=MOST_PAGES
                )
            )
        return rows, length

    rows = every_row(request, page)
    if not rows:
        # Throttling can look like "no rows". It is believed only if a report that has rows still gives them,
        # and the answer is then the same again.
        get({"reportName": "RPT_MUTUAL_DEAL_HISTORY", "pageSize": 1, "pageNumber": 1}, _some_rows)
        rows = every_row(request, page)
    return text_table(rows)


def report_of_days(
    source: WebSource, request: FetchRequest, name: str, day_field: str, order: str, has_future: bool = False
) -> pa.Table:
    """Reads a report from the request's first day to its last, or with `has_future` to the report's own last.

    A span that has too many pages is halved.
    """
    condition = f"({day_field}>='{request.first}')"
    if not has_future:
        condition += f"({day_field}<='{request.last}')"
    try:
        return report(source, request, name, condition, order)
    except TooManyPages:
        if request.first >= request.last:
            raise
    middle = request.first + (request.last - request.first) // 2
    earlier = report_of_days(source, replace(request, last=middle), name, day_field, order)
    later = report_of_days(source, replace(request, first=middle + ONE_DAY), name, day_field, order, has_future)
    return stacked([earlier, later])


def _some_rows(body: bytes) -> tuple[list[Row], int]:
    page = _page(body)
    if not page[0]:
        raise FetchError(
            Message(
                "it answers {no_rows}, no rows, even for a report that has some, so it is throttling", no_rows=NO_ROWS
            )
        )
    return page


def of_stocks(table: pa.Table, days: date | pa.Array, code: str = "SECURITY_CODE") -> pa.Table:
    """Adds each row's symbol and day, and drops the rows of the New Third Board.

    Its codes look like Beijing's old ones, and only their suffix tells them apart.
    """
    table = filed(table, symbols_of(field(table, code)), days)
    if "SECUCODE" not in table.column_names:
        return table
    return table.filter(pc.invert(pc.ends_with(table["SECUCODE"], ".NQ").fill_null(False)))
