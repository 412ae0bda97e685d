"""Dating what sources only ever give as it is now: financial reports and the stock list."""

from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.values import read_as
from stock_assets.collector.registry import layout_named
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import exchanges_of, kinds_of, map_distinct
from stock_assets.datasets.batches.layouts import Field, Piece
from stock_assets.datasets.common import DISPUTED
from stock_assets.datasets.declaration import Dataset
from stock_assets.datasets.finance import FIGURES, IS_LAST_RESTATED, KEEPS_VERSIONS
from stock_assets.market.calendar import Calendar
from stock_assets.market.disclosure import report_deadline
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.store import Store
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change
from stock_assets.text.bundled import sql_text
from stock_assets.text.messages import Message, name_some

# A source that was collected this recently would have shown a report earlier if it had had it.
WATCHING = timedelta(days=10)
FEW_DELISTINGS = 5
MOST_NEW_LISTINGS = 10
# Two sources round differently, which is no restatement.
_FIGURE = f"coalesce(if(is_same AND new.source != '{DISPUTED}', old.{{0}}, NULL), new.{{0}}) AS {{0}}"
_AGREES = "coalesce(abs(new.{0} - old.{0}) <= if(new.source = old.source, 1e-9, 0.005) * abs(old.{0}), true)"


def last_collected(catalog: Catalog, name: str) -> date | None:
    verdicts = catalog.verdicts(name).values()
    return max(
        (verdict.day for verdict in verdicts if verdict.state == "published" and verdict.is_collected), default=None
    )


def is_history_reachable(store: Store) -> bool:
    """Collecting must not wait for the list's history, because a snapshot would be lost meanwhile."""
    return not store.unreachable_days(store.catalog.parts("stock_history"))


def dated_reports(reader: Reader, clock: MarketClock, rows: pa.Table, collected_on: date | None) -> pa.Table:
    """Fills in when each report became known, so that changed figures never replace the first ones."""
    today = collected_on or clock.today
    before = last_collected(reader.store.catalog, "finance") if collected_on else None
    query = sql_text("cleaning/date_reports").format(
        agrees=" AND ".join(_AGREES.format(figure.name) for figure in FIGURES),
        figures=", ".join(_FIGURE.format(figure.name) for figure in FIGURES),
        plain_figures=", ".join(figure.name for figure in FIGURES),
        versioned=KEEPS_VERSIONS,
        is_last_restated=IS_LAST_RESTATED,
    )
    values = {
        "today": today,
        "is_collected": bool(collected_on),
        "was_watching": bool(before and today - before <= WATCHING),
    }
    deadlines = map_distinct(rows["report_date"], report_deadline, pa.date32())
    dated = reader.over(arriving=rows.append_column("deadline", deadlines))(query, values)
    visible = map_distinct(dated["known_date"], lambda day: clock.calendar.shift(day, 1), pa.date32())
    return dated.append_column("visible_date", visible).select(rows.column_names)


def with_listing_status(reader: Reader, rows: pa.Table, pieces: list[Piece]) -> pa.Table:
    """A collected list is the whole market, so a stored stock that it lacks is no longer listed."""
    named = pa.concat_arrays([piece.table["_symbol"].combine_chunks().cast(pa.string()) for piece in pieces])
    stored = reader.query("SELECT symbol FROM stock_list")["symbol"].combine_chunks()
    gone = stored.filter(pc.invert(pc.is_in(stored, named)))
    if "BJ" not in exchanges_of(named).to_pylist():
        # Some lists do not cover Beijing.
        gone = gone.filter(pc.invert(pc.ends_with(gone, "BJ")))
    listed = rows.set_column(rows.column_names.index("is_listed"), "is_listed", rows["is_listed"].fill_null(True))
    unlisted = pa.table({"symbol": gone.dictionary_encode(), "is_listed": pa.repeat(False, len(gone))})
    return pa.concat_tables([listed, unlisted], promote_options="default")


def with_new_listings_dated(reader: Reader, calendar: Calendar, rows: pa.Table, day: date) -> pa.Table:
    """Some lists have no dates. A stock that the list of the trading day before lacked was listed on the day."""
    before = last_collected(reader.store.catalog, "stock_list")
    if not before or not calendar.is_open(day) or before < calendar.shift(day, -1):
        return rows
    stored = reader.query("SELECT symbol FROM stock_list")["symbol"]
    is_new = pc.and_not(rows["list_date"].is_null(), pc.is_in(rows["symbol"].cast(pa.string()), stored))
    if pc.sum(is_new).as_py() > MOST_NEW_LISTINGS:
        return rows
    return rows.set_column(
        rows.column_names.index("list_date"), "list_date", pc.if_else(is_new, day, rows["list_date"])
    )


def suspect_delistings(reader: Reader, rows: pa.Table, day: date, max_unexplained_pct: float) -> str:
    """Says why a collected list is not believed, if it is not. It is judged only against a recent one."""
    before = last_collected(reader.store.catalog, "stock_list")
    listed = reader.query("SELECT symbol FROM stock_list WHERE is_listed ORDER BY symbol")["symbol"]
    symbols = rows["symbol"].cast(pa.string())
    if not pc.any(pc.ends_with(symbols, "BJ")).as_py():
        listed = listed.filter(pc.invert(pc.ends_with(listed, "BJ")))
    gone = listed.filter(pc.invert(pc.is_in(listed, symbols.filter(rows["is_listed"])))).to_pylist()
    most = max(FEW_DELISTINGS, max_unexplained_pct / 100 * len(listed))
    if before and day - before <= WATCHING and len(gone) > most:
        return Message("it would delist {count:,} stocks at once ({gone})", count=len(gone), gone=name_some(gone))
    return ""


def list_history(reader: Reader, calendar: Calendar, rows: pa.Table, day: date) -> Change:
    """Notes the names and industries of a collected list under its day."""
    draft = Draft(dataset_named("stock_history"), reader.store.staging)
    values = {"day": day, "previous": calendar.shift(day, -1)}
    draft.add(reader.over(arriving=rows)(sql_text("cleaning/list_history"), values))
    return Change(draft, set(draft.rows_by_day))


def st_flags(dataset: Dataset, pieces: list[Piece]) -> list[pa.Table]:
    """Returns the ST flags that some sources send with their bars."""
    flags = []
    for piece in pieces:
        layout = layout_named(dataset, piece.layout)
        if (
            not callable(layout)
            and isinstance(flag := layout.get("is_st"), Field)
            and flag.names in piece.table.column_names
        ):
            raw = piece.table.filter(pc.equal(kinds_of(piece.table["_symbol"]), "stock"))
            columns = {"symbol": raw["_symbol"].cast(pa.string()), "day": raw["_day"]}
            columns |= {"is_st": read_as(raw[flag.names], "BOOLEAN")[0], "source": pa.repeat(piece.source, len(raw))}
            flags.append(pa.table(columns))
    return flags


def flag_history(reader: Reader, flags: list[pa.Table]) -> Change:
    draft = Draft(dataset_named("stock_history"), reader.store.staging)
    draft.add(reader.over(arriving=pa.concat_tables(flags))(sql_text("cleaning/flag_history"), {}))
    return Change(draft, set(draft.rows_by_day))
