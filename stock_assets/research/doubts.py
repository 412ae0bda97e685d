"""What `status` knows against some days and stocks, for a study that has used them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets import dataset_named, stored_behind
from stock_assets.datasets.batches.columns import count_by_day
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.market.calendar import Calendar, describe_days
from stock_assets.pipeline.coverage_notes import broken_rules, remarks, thin_days
from stock_assets.pipeline.disputed_rows import dispute_notes
from stock_assets.pipeline.vendor_doubts import factor_differences, restated_reports
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import of_symbols
from stock_assets.text.caution import Caution
from stock_assets.text.messages import Message

# A study says more about this from its own bars.
_TOLD_BY_STUDIES = "has_adjustment_data"
_FEW_STOCKS = 200


def known_doubts(
    reader: Reader,
    calendar: Calendar,
    tables: Iterable[str],
    indices: list[str],
    reads_reports: bool,
    first: date,
    last: date,
    stocks: list[str] | None,
    is_from_market: bool,
) -> list[str]:
    """Returns the doubts about the tables from the first day to the last. With no `stocks`, they cover all of them."""
    doubts: list[str] = []
    datasets = list(map(dataset_named, tables))
    behind = stored_behind({name for dataset in datasets if dataset.layer == "analysis" for name in dataset.consults})
    for dataset in dict.fromkeys([*datasets, *behind]):
        symbols = [*indices, *(stocks or ())] if dataset.instrument == "index" else stocks
        if dataset.layer == "clean":
            doubts += dispute_notes(reader, dataset, first, last, symbols)
        if dataset.is_by_day and dataset in datasets:
            concerned = symbols if "symbol" in dataset.key else None
            if dataset.layer == "analysis":
                warnings = reader.store.catalog.warnings(dataset.name, first, last)
                on_open_days = {day: fired for day, fired in warnings.items() if calendar.is_open(day)}
                doubts += _of_analysis(reader, dataset, on_open_days, concerned)
            else:
                verdicts = reader.store.catalog.doubtful_verdicts(dataset.name, first, last)
                doubts += _of_cleaned(reader, dataset, [v for v in verdicts if calendar.is_open(v.day)], concerned)
            if dataset.whole_market and (concerned is None or is_from_market) and dataset.layer != "analysis":
                rows = reader.store.catalog.rows_by_day(dataset.name)
                thin = [day for day in thin_days(rows) if first <= day <= last]
                if thin:
                    text = Message(
                        "{dataset} has less than half its usual stocks on {days}.",
                        dataset=dataset.name,
                        days=describe_days(thin, 3),
                    )
                    doubts.append(Caution(text, len(thin) / len(calendar.days(first, last))))
    names = {dataset.name for dataset in datasets}
    doubts += factor_differences(reader, first, last, stocks) if "reference_prices" in names else []
    return doubts + (restated_reports(reader, first, last, stocks) if reads_reports else [])


def _of_cleaned(reader: Reader, dataset: Dataset, verdicts: list[Verdict], symbols: list[str] | None) -> Iterator[str]:
    name = dataset.name
    held = [verdict for verdict in verdicts if verdict.state == "held"]
    if held:
        yield Message(
            "{name} is held on {days}: {reason}.",
            name=name,
            days=describe_days((verdict.day for verdict in held), 3),
            reason=held[-1].reason,
        )
    waived = [verdict for verdict in verdicts if verdict.detail.waived is not None]
    if waived:
        days = describe_days((verdict.day for verdict in waived), 3)
        yield Message(
            "You published {name} on {days}, though {waived}.", name=name, days=days, waived=waived[-1].detail.waived
        )
    yield from remarks(name, [_doubts_of(verdict, symbols) for verdict in verdicts if verdict.is_usable])


def _doubts_of(verdict: Verdict, symbols: list[str] | None) -> Verdict:
    """Leaves only what is said against these stocks. That a backup source served a row is nothing against it."""
    coverage = verdict.detail.coverage
    if not coverage:
        return verdict
    coverage = replace(coverage, failovers={})
    if symbols is not None:
        coverage = coverage.without({*coverage.failures, *coverage.delisted_gap}.difference(symbols))
        coverage.disagreements = [text for text in coverage.disagreements if any(symbol in text for symbol in symbols)]
    return replace(verdict, detail=replace(verdict.detail, coverage=coverage))


def _of_analysis(
    reader: Reader, dataset: Dataset, warnings: dict[date, dict[str, int]], symbols: list[str] | None
) -> list[str]:
    rules = [rule for rule in dataset.rules if rule.name != _TOLD_BY_STUDIES]
    warned = {day: fired for day, fired in warnings.items() if any(fired.get(rule.name) for rule in rules)}
    if not warned or symbols is None:
        return broken_rules(dataset.name, rules, warned)
    counts: dict[date, dict[str, int]] = {}
    for rule in rules:
        days = [day for day, fired in warned.items() if fired.get(rule.name)]
        if days:
            for day, rows in _warned_by_day(reader, dataset, rule, min(days), max(days), symbols).items():
                counts.setdefault(day, {})[rule.name] = rows
    return broken_rules(dataset.name, rules, counts)


def _warned_by_day(
    reader: Reader, dataset: Dataset, rule: Rule, first: date, last: date, symbols: list[str]
) -> dict[date, int]:
    """Counts the stocks' rows on which a rule fires. Those of the whole market are cached, and serve many studies."""

    def warned(days: CachedReader, condition: str) -> pa.Table:
        from stock_assets.cleaner.engine import rows_warned

        rows = days.read(f"FROM {dataset.name} WHERE {condition}", {})
        keys = rows.select(["symbol", "trade_date"]).filter(rows_warned(dataset, rule, rows)).combine_chunks()
        return keys.set_column(0, "symbol", keys["symbol"].dictionary_encode())

    def of_block(block: CachedReader) -> pa.Table:
        if len(symbols) <= _FEW_STOCKS:
            return warned(block, of_symbols(symbols))
        return block.table(("warned", dataset.name, rule.when), (dataset.name,), lambda: warned(block, "true"))

    blocks = CachedReader(reader, reader.store.catalog.version(), last).blocks((dataset.name,))
    wanted = pa.array(symbols, pa.string())
    counts: dict[date, int] = {}
    for bars in (of_block(block) for block in blocks if block.last >= first):
        is_theirs = [pc.is_in(chunk.dictionary, wanted).take(chunk.indices) for chunk in bars["symbol"].chunks]
        days = bars.select(["trade_date"]).filter(pa.chunked_array(is_theirs, pa.bool_()))
        counts |= count_by_day(days, "trade_date")
    return {day: count for day, count in counts.items() if first <= day <= last}
