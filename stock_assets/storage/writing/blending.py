"""How a new row is merged with the stored row of the same key. The queries call them `new` and `old`."""

from collections.abc import Sequence

from stock_assets.datasets.common import DISPUTED
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.sqltext import identifier, matching

# Whether a row is in dispute counts as its content, though the rest of its source does not.
IS_DISPUTED = f"({{source}} IS NOT DISTINCT FROM '{DISPUTED}')"


def agrees(column: Column) -> str:
    was, now = (f"{side}.{identifier(column.name)}" for side in ("old", "new"))
    share = max(column.tolerance, column.noise)
    same = f"abs({now} - {was}) <= {share} * abs({was})" if share else f"{now} = {was}"
    return f"coalesce({same} OR {column.coarser_when or 'false'}, true)"


def is_same_row(dataset: Dataset) -> str:
    return " AND ".join(map(agrees, dataset.compared))


def merged(dataset: Dataset, old: str, new: str, new_wins: bool) -> str:
    """Returns a query that merges the `new` rows with the `old` ones by key.

    The query is built in stages, because DuckDB plans a condition again wherever it is repeated.
    """

    def chosen(column: Column) -> str:
        was, now = (f"{side}.{identifier(column.name)}" for side in ("old", "new"))
        if not new_wins:
            return f"coalesce({was}, {now})"
        keeping = f"WHEN {now} IS NULL AND ({column.kept_when}) THEN {was}" if column.kept_when else ""
        return f"CASE WHEN {column.coarser_when or 'false'} THEN {was} {keeping} ELSE {now} END"

    def each(form: str, columns: Sequence[Column] = dataset.columns, joiner: str = ", ") -> str:
        return joiner.join(form.format(name=identifier(c.name), was=identifier(f"was_{c.name}")) for c in columns)

    # Stored values fill gaps only if the two rows agree. Otherwise the mix would be a row that no rule has checked.
    is_same = is_same_row(dataset) if dataset.day_column else "true"
    if dataset.keeps_agreed:
        # A disputed row's nulls are the values in dispute, which an older one does not settle.
        is_same = f"{is_same} AND NOT {IS_DISPUTED.format(source='new.source')}"
    values = ", ".join(f"{chosen(column)} AS {identifier(column.name)}" for column in dataset.columns)
    paired = f"""SELECT {values}, {each("old.{name} AS {was}")}, {is_same} AS is_same_row
        FROM ({old}) AS old FULL JOIN ({new}) AS new ON {matching(dataset.key)}"""
    filled = f"SELECT * REPLACE ({each('coalesce({name}, if(is_same_row, {was}, NULL)) AS {name}')}) FROM ({paired})"
    differs = each("{name} IS DISTINCT FROM {was}", dataset.compared, " OR ")
    if dataset.keeps_agreed:
        differs += f" OR {IS_DISPUTED.format(source='source')} != {IS_DISPUTED.format(source='was_source')}"
    blended = [
        each(f"if({differs}, {{name}}, {{was}}) AS {{name}}" if c.provenance else "{name}", [c])
        for c in dataset.columns
    ]
    return f"SELECT {', '.join(blended)} FROM ({filled})"
