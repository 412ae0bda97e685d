"""Taking rows out of quarantine once a sound delivery has mended them. Earlier versions still have them."""

from dataclasses import replace

from stock_assets.storage import sqltext
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change


def staged_rows(draft: Draft) -> str:
    """Returns a query for the rows of a draft."""
    return sqltext.union(draft.dataset, [sqltext.parquet_rows([staged.path]) for staged in draft.files])


def without_mended(reader: Reader, rejections: Change, accepted: Change) -> Change:
    """Extends a change to the quarantine, so that it removes the earlier rejections of the stocks and days now kept.

    A row that is rejected again is among the new rejections, and so stays.
    """
    dataset = accepted.draft.dataset
    quarantine = rejections.draft.dataset
    if not accepted.days or "symbol" not in dataset.key:
        return rejections
    parts = reader.store.catalog.parts(quarantine.name, min(accepted.days), max(accepted.days))
    parts = [part for part in parts if part.rows and part.day in accepted.days]
    # A delivery must not fail because an old file cannot be read.
    unreachable = reader.store.unreachable_days(parts)
    parts = [part for part in parts if part.day not in unreachable]
    if not parts:
        return rejections
    day_column = sqltext.identifier(str(dataset.day_column))
    query = f"""SELECT dataset, trade_date, symbol, source, original
        FROM ({reader.store.select(reader.duck, quarantine, parts)})
        SEMI JOIN (SELECT symbol, {day_column} AS trade_date FROM ({staged_rows(accepted.draft)}))
        USING (symbol, trade_date)
        WHERE dataset = $name"""
    mended = reader.duck.sql(query, params={"name": dataset.name}).to_arrow_table()
    if not mended.num_rows:
        return rejections
    return replace(rejections, days={*rejections.days, *mended["trade_date"].unique().to_pylist()}, without=mended)
