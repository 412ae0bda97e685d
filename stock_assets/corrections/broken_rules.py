"""Finding the rows that broke a rule on a day, and the files that they came from."""

import re
from dataclasses import replace
from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.engine import EXAMPLES, rows_warned
from stock_assets.cleaner.facts import COLUMNS_BEHIND
from stock_assets.datasets.common import NOT_REPEATED
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.market.calendar import every_day
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import identifier, of_symbols
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A rule may compare a row with its stock's previous one, so these earlier trading days are cleaned with it.
EARLIER_DAYS = 20
_QUARANTINED = """SELECT symbol, trade_date, reasons, source, original, id FROM ({rows})
    WHERE dataset = $dataset AND list_contains(string_split(reasons, ','), $rule) AND trade_date = $day
    ORDER BY ALL"""


def columns_read(dataset: Dataset, rule: Rule) -> list[str]:
    words = re.findall(r"\w+", re.sub(r"'[^']*'", "", rule.when))
    named = {column for word in words for column in COLUMNS_BEHIND.get(word, (word,))}
    if not {"conflicting", "repeated"}.isdisjoint(words):
        named.update(dataset.key)
    return [name for name in dataset.names if name in named]


def _is_quarantined(rule: Rule) -> bool:
    return rule.action == "reject" and rule.name != NOT_REPEATED.name


def rows_breaking(cleaning: CleaningStage, dataset: Dataset, rule: Rule, day: date) -> pa.Table:
    """A rejected row is in quarantine. A repeat, or one only warned of, is found by cleaning the raw rows again."""
    reader = cleaning.reader
    if dataset.layer == "analysis":
        return _warned_in_analysis(reader, dataset, rule, day)
    if _is_quarantined(rule):
        return _quarantined(reader, dataset, rule, day)
    has_neighbours = dataset.is_by_day and dataset.span == "year"
    days = every_day(cleaning.clock.calendar.shift(day, -EARLIER_DAYS) if has_neighbours else day, day)
    catalog = reader.store.catalog
    cleaner = cleaning.cleaner(dataset)
    if not catalog.rows_by_day(dataset.raw.name, day, day):
        raise StockAssetsError(
            Message(
                "No raw rows of {dataset} are stored for {day}, so the rule cannot be run again.",
                dataset=dataset.name,
                day=day,
            )
        )
    # Made to reject, the rule brings its rows out as their source sent them.
    rules = [rule for rule in cleaner.rules if rule.action == "reject"]
    rules += [] if rule.action == "reject" else [replace(rule, action="reject")]
    cleaner = replace(cleaner, rules=rules, quarantines_repeats=True)
    _, rejected = cleaner.clean(list(raw_pieces(reader.store, dataset, days, catalog.version())))
    columns = ["symbol", "trade_date", "source", "original"]
    if rejected is None:
        return pa.table({name: pa.array([], pa.string()) for name in columns})
    return rejected.filter((pc.field("reasons") == rule.name) & (pc.field("trade_date") == day)).select(columns)


def sample_breaking(reader: Reader, dataset: Dataset, rule: Rule, verdict: Verdict) -> pa.Table:
    """Returns a few of the rows, from what is stored. There are none if they cannot be read."""
    day = verdict.day
    try:
        if dataset.layer == "analysis":
            return _warned_in_analysis(reader, dataset, rule, day).slice(0, EXAMPLES)
        if _is_quarantined(rule):
            return _quarantined(reader, dataset, rule, day).slice(0, EXAMPLES)
        condition = of_symbols(_examples(rule, verdict)) if "symbol" in dataset.names else "true"
        query = f"SELECT {_shown(dataset, rule)} FROM {identifier(dataset.name)} WHERE {condition} ORDER BY ALL"
        # Where a stock has several rows in a day, these might not be the ones that broke the rule.
        is_one_row = set(dataset.key) <= {"symbol", "trade_date"}
        return reader.over(day, day)(query, {}) if is_one_row else pa.table({"symbol": _examples(rule, verdict)})
    except (StockAssetsError, duckdb.Error):
        return pa.table({})


def files_behind(sources: Sources, dataset: Dataset, rule: Rule, verdict: Verdict) -> list[str]:
    """Returns the imported files or the vendor's files that held the first rows, or else our copy of the delivery."""
    if dataset.layer == "analysis":
        return []
    symbols = _examples(rule, verdict)
    imported = verdict.detail.files or {}
    store = sources.store
    parts = [part for part in store.catalog.parts(dataset.raw.name, verdict.day, verdict.day) if part.segment]
    files = [imported[symbol] for symbol in symbols if symbol in imported]
    senders = {str(part.layout).partition(".")[0] for part in parts}
    if not files and len(senders) == 1:
        for source in (source for source in sources.configured if source.name in senders):
            files = [str(path) for symbol in symbols if (path := source.file_of(dataset.name, symbol))]
    return list(dict.fromkeys(files or (str(store.file_of(part.segment, part.engine)) for part in parts)))


def _examples(rule: Rule, verdict: Verdict) -> list[str]:
    return verdict.detail.tally.examples.get(rule.name, []) if verdict.detail.tally else []


def _shown(dataset: Dataset, rule: Rule) -> str:
    return ", ".join(map(identifier, dict.fromkeys((*dataset.key, *columns_read(dataset, rule)))))


def _quarantined(reader: Reader, dataset: Dataset, rule: Rule, day: date) -> pa.Table:
    values = {"dataset": dataset.name, "rule": rule.name, "day": day}
    return reader.over(day, day)(_QUARANTINED.format(rows=sql_text("cleaning/quarantine_ids")), values)


def _warned_in_analysis(reader: Reader, dataset: Dataset, rule: Rule, day: date) -> pa.Table:
    query = f"SELECT {_shown(dataset, rule)} FROM {identifier(dataset.name)} ORDER BY ALL"
    rows = reader.over(day, day)(query, {})
    return rows.filter(rows_warned(dataset, rule, rows))
