"""Data: what each dataset covers, what was held or rejected, and what each correction changed."""

from calendar import monthrange
from datetime import date

import pyarrow as pa
from starlette.responses import Response

from stock_assets.corrections.revisions import revisions_after
from stock_assets.datasets import dataset_named
from stock_assets.datasets.declaration import Dataset
from stock_assets.operations.status import DatasetStatus
from stock_assets.pipeline.configuration import rules_of
from stock_assets.reports.page import Block, Page
from stock_assets.storage.reading.differences import differences
from stock_assets.storage.results import results
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined
from stock_assets.text.templates import templates_in
from stock_assets.web.views.research import started
from stock_assets.web.views.today import status, usability
from stock_assets.web.workbench import PageRequest

RECENT_VERSIONS = 300
MOST_ROWS = 100_000
_FAULTS = ("held", "missing", "lost", "thin", "stale")
_VERSIONS = "SELECT version, dataset, first_day, last_day, days, source, created_at FROM versions"
_REJECTED = f"""SELECT trade_date, symbol, reasons, source, original FROM quarantine WHERE dataset = $name
    ORDER BY 1 DESC, 2 LIMIT {MOST_ROWS}"""


def _row_of(status: DatasetStatus) -> dict[str, object]:
    title = Message(dataset_named(status.dataset).title)
    faults = {name: len(getattr(status, name)) for name in _FAULTS}
    return {"dataset": status.dataset, "title": title} | vars(status) | faults


def datasets(request: PageRequest) -> Page:
    home_status = status(request)
    reader = request.opened.reader
    rows = list(map(_row_of, home_status.datasets))
    page = Page(Message("Data"), request.version, above=[usability(request)])
    page.tables[Message("Datasets")] = pa.Table.from_pylist(sorted(rows, key=lambda row: row["dataset"] != "kline"))
    page.templates |= templates_in(rows)
    page.if_empty[Message("Datasets")] = Message("The home is empty. Run `stock-assets setup`, or import your files.")
    since = max(0, request.version - RECENT_VERSIONS)
    numbers = request.workbench.cached("revisions", request.version, lambda: revisions_after(reader, since))
    query = f"{_VERSIONS} WHERE version IN (SELECT unnest($numbers::BIGINT[])) ORDER BY 1 DESC"
    page.tables[Message("Corrections of stored history")] = reader.query(query, {"numbers": numbers})
    page.if_empty[Message("Corrections of stored history")] = Message(
        "None of the last {recent_versions} versions rewrote a stored day.", recent_versions=RECENT_VERSIONS
    )
    return page


def _calendar(request: PageRequest, table_status: DatasetStatus, year: int) -> list[list[tuple[date, str, int]]]:
    """Returns each month's days, each with its state and its rows."""
    rows = request.opened.store.catalog.rows_by_day(table_status.dataset, date(year, 1, 1), date(year, 12, 31))
    faults = {day: name for name in reversed(_FAULTS) for day in getattr(table_status, name)}
    calendar = request.opened.clock.calendar

    def state(day: date) -> str:
        if day in faults:
            return faults[day]
        if day in rows:
            return "stored"
        return "outside" if calendar.is_open(day) else "market_closed"

    months = ([date(year, month, day + 1) for day in range(monthrange(year, month)[1])] for month in range(1, 13))
    return [[(day, state(day), rows.get(day, 0)) for day in days] for days in months]


def _rejected(request: PageRequest, page: Page, dataset: Dataset, first: date, last: date) -> pa.Table:
    rows = request.opened.reader.over(first, last, request.version)(_REJECTED, {"name": dataset.name})
    meanings = {rule.name: Message(rule.description) for rule in rules_of(dataset, request.opened.settings)}
    names = rows["reasons"].combine_chunks().dictionary_encode()
    texts = [
        Message("{rules}.", rules=joined(". ", (meanings.get(name.strip(), name) for name in reasons.split(","))))
        for reasons in names.dictionary.to_pylist()
    ]
    page.templates |= templates_in(texts)
    return rows.add_column(3, "rule", pa.array(texts, pa.string()).take(names.indices))


def dataset(request: PageRequest) -> Page:
    opened = request.opened
    declared = dataset_named(request.named["name"])
    day = request.day
    table_status = next(
        (candidate for candidate in status(request).datasets if candidate.dataset == declared.name),
        DatasetStatus(declared.name, 0, None, None),
    )
    known = [
        known_day for known_day in (table_status.first_day, table_status.last_day, *table_status.held) if known_day
    ] or [opened.clock.today]
    years = range(max(known).year, min(known).year - 1, -1)
    year = day.year if day else request.choice("year", *years)
    first, last = (day, day) if day else (date(year, 1, 1), date(year, 12, 31))
    page = Page(
        Message(declared.title) or Message("Dataset"),
        request.version,
        {name: getattr(table_status, name) for name in ("rows", "first_day", "last_day")},
        subject=declared.name,
    )
    values = {
        "dataset": declared,
        "years": years,
        "year": year,
        "day": day,
        "states": ("stored", *_FAULTS, "outside", "market_closed"),
    }
    page.above = [
        Block(
            "coverage.html", values | {"months": _calendar(request, table_status, year) if declared.is_by_day else []}
        )
    ]
    verdicts = opened.store.catalog.verdicts(declared.name, first, last).values()
    troubled = [{"day": v.day, "state": v.state, "reason": v.reason} for v in verdicts if v.state in ("held", "lost")]
    page.tables[Message("Held and lost days")] = pa.Table.from_pylist(troubled[::-1])
    page.templates |= templates_in(troubled)
    if declared.layer == "clean":
        page.tables[Message("Quarantined rows")] = _rejected(request, page, declared, first, last)
    span = (
        "AND (first_day IS NULL OR (first_day <= $last AND last_day >= $first))"
        if declared.is_by_day
        else "AND $first <= $last"
    )
    page.tables[Message("Versions")] = opened.reader.query(
        f"{_VERSIONS} WHERE dataset = $name {span} ORDER BY 1 DESC",
        {"name": declared.name, "first": first, "last": last},
    ).drop_columns("dataset")
    columns = [{"column": column.name, "meaning": Message(column.description)} for column in declared.columns]
    page.tables[Message("Columns")] = pa.Table.from_pylist(columns)
    page.templates |= templates_in(columns)
    return page


def version(request: PageRequest) -> Page:
    opened = request.opened
    number = opened.store.catalog.checked_version(request.named["number"])
    rows = opened.reader.query(f"{_VERSIONS} WHERE version = $number", {"number": number}).to_pylist()
    if not rows:
        raise StockAssetsError(Message("Version {number} is the empty store.", number=number))
    page = Page(Message("Version"), 0, rows[0], subject=str(number))
    dataset = opened.store.dataset_of(rows[0]["dataset"])
    del rows[0]["version"]
    if dataset.layer != "clean":
        page.note = Message("This version did not change a cleaned table, so it is no correction.")
    elif number not in revisions_after(opened.reader, number - 1, number):
        page.note = Message("This version added to the history, and rewrote no stored day.")
    else:
        query = f"FROM ({differences(opened.store, opened.reader.duck, dataset, number - 1, number)}) LIMIT {MOST_ROWS}"
        changes = opened.reader.duck.sql(query).to_arrow_table()
        page.tables[Message("What was changed")] = changes.select(
            ["symbol", "day", "change", "column", "before", "after"]
        ).sort_by([("day", "ascending"), ("symbol", "ascending")])
        traced = next((saved.id for saved in results.of_kinds(opened.store, "impact") if saved.version == number), None)
        page.above = [Block("impact.html", {"number": number, "traced": traced})]
    return page


def impact(request: PageRequest) -> Response:
    number = request.named["number"]
    return started(request, Message("Impact of a correction"), {"impact": number}, f"/versions/{number}")
