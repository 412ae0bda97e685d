"""The rows and cells in which two versions of a table differ."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from stock_assets.datasets import dataset_among
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.sqltext import identifier, literal, matching, no_rows, of_symbols
from stock_assets.storage.store import Store
from stock_assets.storage.writing.comparison import compare, sides
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

COLUMNS = (
    Column("dataset", "VARCHAR", "The table"),
    Column("symbol", "VARCHAR", "The row's security"),
    Column("day", "DATE", "The day that it is filed under"),
    Column("key", "VARCHAR", "The rest of its key"),
    Column("change", "VARCHAR", "added, removed or changed"),
    Column("column", "VARCHAR", "The cell that changed"),
    Column("before", "VARCHAR", "Its value, or a whole row as JSON"),
    Column("after", "VARCHAR", "The same"),
    Column("size", "DOUBLE", "How far a number moved"),
)
NO_DIFFERENCES = no_rows(COLUMNS)
# If at most this many symbols differ, only their rows are compared cell by cell.
_FEW_SYMBOLS = 500


def differences(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, before: int, after: int, tolerance: float = 0
) -> str:
    """Returns a query for the differences between two versions of a dataset.

    A floating-point value counts as unchanged if it moved by at most `tolerance`, or by at most that share of itself.
    With a tolerance, so does one that was only rounded to its column's decimals, of which old rows have more.
    """
    days, old, new = sides(store, duck, dataset, before, after)
    if not days:
        return NO_DIFFERENCES
    if dataset.key[0] == "symbol":
        symbols = compare(duck, dataset, old, new, days)[1]
        if len(symbols) <= _FEW_SYMBOLS:
            old, new = (f"FROM ({side}) WHERE {of_symbols(symbols)}" for side in (old, new))
    # Each side gets the columns that only the other has.
    old, new = (f"({side}) UNION ALL BY NAME (FROM ({other}) LIMIT 0)" for side, other in ((old, new), (new, old)))
    relation = duck.sql(new)
    ignored = {column.name for column in dataset.columns if column.provenance}
    types = {
        name: str(kind) for name, kind in zip(relation.columns, relation.types, strict=True) if name not in ignored
    }
    values = [name for name in types if name not in dataset.key]

    decimals = dataset.decimals if tolerance else {}

    def whole(side: str) -> str:
        fields = ", ".join(f"{literal(name)}, {side}.{identifier(name)}" for name in values)
        return f"CASE WHEN {side}._key IS NOT NULL THEN json_object({fields})::VARCHAR END"

    return sql_text("views/differences").format(
        old=old,
        new=new,
        key=_key(dataset),
        columns=", ".join(map(identifier, types)),
        same_key=matching(dataset.key),
        old_row=whole("old"),
        new_row=whole("new"),
        cells=", ".join(_cell(name, types[name], tolerance, decimals.get(name)) for name in values or dataset.key),
    )


def _key(dataset: Dataset) -> str:
    symbol = "symbol" if "symbol" in dataset.key else "NULL"
    day = identifier(dataset.day_column) if dataset.day_column else "NULL"
    rest = [identifier(name) for name in dataset.key if name not in ("symbol", dataset.day_column)]
    key = f"nullif(concat_ws(' ', {', '.join(rest)}), '')" if rest else "NULL"
    return f"{{dataset: {literal(dataset.name)}, symbol: {symbol}::VARCHAR, day: {day}::DATE, key: {key}::VARCHAR}}"


def _cell(name: str, kind: str, tolerance: float, decimals: int | None) -> str:
    was, now = (f"{side}.{identifier(name)}" for side in ("old", "new"))
    size = f"abs({now}::DOUBLE - {was}::DOUBLE)" if kind in ("DOUBLE", "FLOAT", "BIGINT") else "NULL::DOUBLE"
    moved = f"{was} IS DISTINCT FROM {now}"
    if kind in ("DOUBLE", "FLOAT"):
        moved += f" AND coalesce({size} > {float(tolerance)}::DOUBLE * greatest(1, abs({was})), true)"
    if decimals is not None:
        moved += f" AND coalesce({size} > 0.51e-{decimals}, true)"
    cell = f"{{'column': {literal(name)}, before: {was}::VARCHAR, after: {now}::VARCHAR, size: {size}}}"
    return f"CASE WHEN {moved} THEN {cell} END"


def differences_between(
    store: Store, duck: DuckDBPyConnection, before: int | str, after: int | str, names: Sequence[str] = ()
) -> str:
    """Returns a sorted query for the differences in the named tables, or by default in all the cleaned ones."""
    old, new = map(store.catalog.checked_version, (before, after))
    datasets = [dataset_among(store.tables, name) for name in names] or [
        dataset for dataset in store.tables.values() if dataset.layer == "clean"
    ]
    views = [dataset for dataset in datasets if dataset.query]
    if views:
        raise StockAssetsError(
            Message(
                "{name} is a view. Compare what it reads: {inputs}.",
                name=views[0].name,
                inputs=", ".join(views[0].inputs),
            )
        )
    all_differences = " UNION ALL ".join(f"({differences(store, duck, dataset, old, new)})" for dataset in datasets)
    return f'SELECT * EXCLUDE (size) FROM ({all_differences}) ORDER BY dataset, symbol, day, key, "column"'
