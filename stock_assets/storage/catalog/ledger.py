"""The catalog's own tables, as users can query them."""

from dataclasses import dataclass

from stock_assets.datasets.declaration import Column
from stock_assets.text.bundled import sql_text


@dataclass(frozen=True)
class LedgerTable:
    name: str
    description: str
    columns: tuple[Column, ...]
    # This is the FROM clause of the query on the catalog. `:version` is the version being read.
    rows: str


_DATASET = Column("dataset", "VARCHAR", "The dataset. Raw layers are named like `raw/kline`")
_SOURCE = Column("source", "VARCHAR", "The sources, separated by commas")
_CORRELATION = Column("correlation_id", "VARCHAR", "Shared by everything that one request caused")
_SPAN = (Column("first_day", "DATE", "First day concerned"), Column("last_day", "DATE", "Last day concerned"))
_WHO = (
    Column("run_id", "VARCHAR", "The Dagster run"),
    _CORRELATION,
    Column("created_at", "TIMESTAMP", "When, in Shanghai time"),
)

LEDGER_TABLES = {
    table.name: table
    for table in (
        LedgerTable(
            "versions",
            "One row for each commit that changed a dataset.",
            (
                Column("version", "BIGINT", "Rises over the whole store"),
                _DATASET,
                *_SPAN,
                Column("days", "BIGINT", "Days whose content changed"),
                Column("rows", "BIGINT", "Rows that those days then held"),
                Column("engine", "VARCHAR", "The engine that took the commit"),
                _SOURCE,
                Column("read_version", "BIGINT", "For derived data, the version that it read"),
                *_WHO,
            ),
            "versions WHERE version <= :version ORDER BY version",
        ),
        LedgerTable(
            "cleaning_reports",
            "One row for each batch cleaned. `rows_in = kept + rejected`. It is not versioned.",
            (
                Column("batch", "BIGINT", "Rises with each batch"),
                _DATASET,
                _SOURCE,
                *_SPAN,
                Column("rows_in", "BIGINT", "Rows that came in"),
                Column("kept", "BIGINT", "Rows that passed the rules"),
                Column("rejected", "BIGINT", "Rows sent to quarantine"),
                Column("withheld", "BIGINT", "Kept rows that were not published, because their day is held"),
                Column("held_days", "BIGINT", "Days held"),
                Column("reasons", "VARCHAR", "Rows rejected by each rule, as JSON. A row can break several"),
                Column("warnings", "VARCHAR", "Kept rows that each rule warned of, as JSON"),
                *_WHO,
            ),
            "cleaning_reports ORDER BY batch",
        ),
        LedgerTable(
            "verdicts",
            "The outcome of the newest attempt at each day of each dataset. It is not versioned.",
            (
                _DATASET,
                Column("day", "DATE", "The day"),
                Column("state", "VARCHAR", "published, empty, held, missing, failed or lost"),
                Column("reason", "VARCHAR", "Why, if it is not published"),
                Column("detail", "VARCHAR", "Counts, and the stocks that were missing, as JSON"),
                _CORRELATION,
                Column("decided_at", "TIMESTAMP", "When, in Shanghai time"),
            ),
            "verdicts ORDER BY dataset, day",
        ),
        LedgerTable(
            "messages",
            "What the agents told one another, as `trace` shows it. It is not versioned.",
            (
                Column("number", "BIGINT", "Rises with each message"),
                Column("type", "VARCHAR", "DATA_READY, DATA_REQUEST, TASK_COMPLETE or ERROR"),
                Column("sender", "VARCHAR", "collector, cleaner, storage, analyzer or orchestrator"),
                Column("receiver", "VARCHAR", "One of the same"),
                _DATASET,
                Column("version", "BIGINT", "The version that it made or, for a study, read"),
                Column("text", "VARCHAR", "What happened"),
                *_WHO,
            ),
            "messages ORDER BY number",
        ),
        LedgerTable(
            "source_scorecard",
            "How each source has served each dataset in the last 30 days of collection. It is not versioned.",
            (
                Column("source", "VARCHAR", "The source"),
                Column("dataset", "VARCHAR", "The dataset"),
                Column("rows", "BIGINT", "Rows that it sent"),
                Column("rejected", "BIGINT", "Those that the rules rejected as bad data"),
                Column("compared", "BIGINT", "Bars that were compared with another source's"),
                Column("disagreed", "BIGINT", "Those that differed. Either source may be wrong"),
                Column("late_days", "BIGINT", "Days on which it was asked first, and did not have the day yet"),
                Column("requests", "BIGINT", "Requests, with retries"),
                Column("failed", "BIGINT", "Those that failed"),
                Column("blocks", "BIGINT", "The failures that look like throttling"),
                Column("last_noted", "TIMESTAMP", "When, in Shanghai time"),
            ),
            f"({sql_text('views/source_scorecard')}) AS scores ORDER BY source, dataset",
        ),
        LedgerTable(
            "pins",
            "Named versions, which pruning leaves. It is not versioned.",
            (
                Column("name", "VARCHAR", "It serves wherever a version is asked for"),
                Column("version", "BIGINT", "The version"),
                _WHO[-1],
            ),
            "pins ORDER BY created_at, name",
        ),
        LedgerTable(
            "results",
            "One row for each saved screen, factor evaluation, backtest, correlation and impact.",
            (
                Column("id", "VARCHAR", "The same study of the same version has the same id"),
                Column("kind", "VARCHAR", "screen, factor, backtest, correlation or impact"),
                Column("name", "VARCHAR", "Its name in config.json, if it has one"),
                Column("version", "BIGINT", "The version that it read"),
                Column("parameters", "VARCHAR", "All of them, as JSON"),
                Column("settings", "VARCHAR", "The settings that bore on it, as JSON"),
                Column("summary", "VARCHAR", "Its headline figures, as JSON"),
                Column("cautions", "VARCHAR", "What may make it mislead, as JSON"),
                *_WHO,
            ),
            "results WHERE version <= :version ORDER BY created_at, version, id",
        ),
    )
}
