"""Collecting: from the sources to the raw layer."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date, timedelta
from functools import partial

from stock_assets.bundled import sql_text
from stock_assets.cleaner.gate import name_some
from stock_assets.collector.collect import Collection
from stock_assets.collector.coverage import Listing, Roll
from stock_assets.collector.source import Ask, FetchError, Offer
from stock_assets.collector.web.answers import Answers
from stock_assets.datasets.batches import Coverage, Piece
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import ONE_DAY, describe_days
from stock_assets.orchestrator.steps.crosschecking import CrossCheck
from stock_assets.orchestrator.steps.history import is_history_reachable, last_collected
from stock_assets.orchestrator.steps.learning import Observer
from stock_assets.orchestrator.steps.sharing import shared
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.draft import Draft
from stock_assets.storage.files import unique_name
from stock_assets.storage.merge import Change
from stock_assets.storage.raw import raw_pieces
from stock_assets.storage.records import State, Verdict

# Records are asked for from this long before their last collection, since vendors add some late.
OVERLAP = timedelta(days=30)
LOST = "its sources keep only the latest day, and this one was not collected in time"


def collect_days(work: Work, dataset: Dataset, days: Sequence[date], since: date | None = None) -> Batch:
    """Raises if the sources give nothing at all, after recording that against each day."""
    supply, raw, work.pulse.agent = Supply(work.platform, dataset), dataset.raw, "collector"
    refused = {day: refusal for day in days if (refusal := _refusal(supply, day))}
    verdicts = [Verdict(raw.name, day, *refusal) for day, refusal in refused.items()]
    draft, days = work.draft(raw), [day for day in days if day not in refused]
    if days:
        try:
            verdicts += _collect(work, supply, days, since, draft)
        except FetchError as error:
            verdicts += [Verdict(raw.name, day, "failed", str(error)) for day in days]
        except BaseException:
            draft.discard()
            raise
    sources = {staged.layout.partition(".")[0] for staged in draft.files if staged.layout}
    label = "synthetic" if work.platform.home.is_synthetic else ",".join(sorted(sources))
    # Rows with an unreadable date belong to no day, so each collection replaces the last one's.
    change = Change(draft, {*draft.rows_by_day, UNDATED} if draft.files else [], "replace", label)
    batch = Batch(
        raw, [change], [*_newsworthy(work, dataset, verdicts), *(_missed_days(supply, days[0]) if days else ())]
    )
    failed = [verdict for verdict in verdicts if verdict.state == "failed"]
    if failed and len(failed) == len(days):
        work.commit(batch)
        raise StockAssetsError(f"Could not collect {dataset.name} for {describe_days(days, 1)}: {failed[-1].reason}.")
    return batch


def _refusal(supply: Supply, day: date) -> tuple[State, str] | None:
    if why := supply.why_not:
        return "missing", why
    if not supply.dataset.is_by_day:
        return None
    if day > supply.platform.last_finished_day:
        return "missing", "trading has not finished"
    if supply.platform.clock() < (ready := supply.ready_at(day)):
        return "missing", f"{supply.offers[0].source.name} publishes it at {ready:%m-%d %H:%M} Shanghai time"
    if day < supply.oldest_day:
        return ("lost", LOST) if supply.dataset.history == "snapshot" else ("missing", "no source goes back so far")
    return None


def _collect(work: Work, supply: Supply, days: list[date], since: date | None, draft: Draft) -> list[Verdict]:
    platform, dataset = work.platform, supply.dataset
    supply.require_one_kind_of_data()
    earlier = platform.store.catalog.verdicts(dataset.raw.name, days[0], days[-1])
    cut_short = [day for day in days if day in earlier and earlier[day].detail.get("coverage", {}).get("unanswered")]
    is_resuming = bool(cut_short) or any(day not in earlier or earlier[day].state == "failed" for day in days)
    answers = Answers(platform.home.path / "answers", work.correlation_id or unique_name(), work.horizon, is_resuming)
    answers.forget_old()
    collection = Collection(
        dataset,
        _roll(work, supply, days),
        platform.calendar,
        supply.span_of,
        platform.last_finished_day,
        supply.watched,
        supply.is_whole_market,
        answers,
        work.progress,
        None if dataset.is_by_day else min(since or date.max, _records_since(supply)),
    )
    if platform.settings.workers.broker_url:
        collection.share = partial(_shared, work, answers)
    check, observer = CrossCheck(work, collection), Observer(work, supply)

    def keep(piece: Piece) -> None:
        draft.add(piece.table, piece.layout)
        check.note(piece)

    with_rows = [day for day in cut_short if earlier[day].is_usable]
    held = raw_pieces(platform.store, dataset, with_rows, platform.store.catalog.version()) if with_rows else ()
    collection.run(supply.offers, keep, held)
    for series in collection.index_series:
        platform.observe_days(platform.calendar.evidence(series))
    coverage, rows = collection.roll.coverage(dataset.is_dense), draft.rows_by_day
    check.add_findings([offer for offer in supply.offers if offer.source.name not in supply.demoted], coverage)
    observer.note(collection, draft, coverage, check.parties)
    return [_verdict(supply, collection.roll, day, rows[day], coverage[day]) for day in days]


def _shared(work: Work, answers: Answers, offer: Offer, asks: list[Ask]) -> AbstractContextManager[object]:
    task = {
        "dataset": offer.feed.dataset,
        "layout": offer.layout,
        "job": answers.job,
        "horizon": answers.horizon and list(map(str, answers.horizon)),
        "is_resuming": answers.is_resuming,
        "watchlist": asks[0].watchlist,
        "asks": [(str(ask.symbol), str(ask.first), str(ask.last)) for ask in asks],
    }
    return shared(work, "collection", task)


def _verdict(supply: Supply, roll: Roll, day: date, rows: int, coverage: Coverage) -> Verdict:
    name, detail = supply.dataset.raw.name, {"coverage": vars(coverage)}
    if rows:
        return Verdict(name, day, "published", detail=detail)
    if roll.has_failed(day):
        whom = f"nothing came for {name_some(coverage.missing)}; " if coverage.unanswered and coverage.missing else ""
        return Verdict(name, day, "failed", whom + "; ".join(roll.causes.values()))
    if roll.is_settled(day) and not supply.dataset.is_dense:
        return Verdict(name, day, "empty", detail=detail)
    sources = " and ".join(dict.fromkeys(offer.source.name for offer in supply.offers))
    lacking = f"; nothing came for {name_some(coverage.missing)}" if coverage.missing else ""
    return Verdict(name, day, "missing", f"no rows for the day came from {sources}{lacking}")


def _roll(work: Work, supply: Supply, days: list[date]) -> Roll:
    dataset, catalog = supply.dataset, work.platform.store.catalog
    roll = Roll(days, _listings(work, supply), work.platform.settings.gate)
    if dataset.whole_market and dataset.is_by_day and dataset.name != "kline":
        bars = catalog.verdicts("kline", days[0], days[-1])
        if known := [
            day for day, verdict in bars.items() if verdict.state == "published" and "coverage" in verdict.detail
        ]:
            roll.excuse_all_but(work.reader(days[0], days[-1])("SELECT symbol, trade_date FROM kline", {}), known)
    return roll


def _listings(work: Work, supply: Supply) -> dict[str, Listing]:
    dataset = supply.dataset
    if dataset.instrument != "stock":
        return dict.fromkeys(supply.watched, Listing())
    if dataset.name == "stock_list":
        listed = work.reader()("SELECT symbol FROM stock_list WHERE is_listed", {})
        return dict.fromkeys(listed["symbol"].to_pylist(), Listing())
    if "stock_list" not in dataset.inputs:
        return {}
    # A stock that has left the list has no bar on the newest day, and is not worth a request for it.
    before_newest = work.platform.last_finished_day - ONE_DAY
    lately = "SELECT symbol FROM stock_history WHERE last_day >= $day::DATE - 10"
    query = sql_text("cleaning/listings").format(
        lately=lately if is_history_reachable(work.platform) else "SELECT $day::VARCHAR WHERE false"
    )
    listings = {
        symbol: Listing(first, None if is_listed else min(last or date.max, before_newest), is_listed)
        for symbol, first, last, is_listed in zip(
            *work.reader()(query, {"day": work.platform.last_finished_day}).to_pydict().values(),
            strict=True,
        )
        if is_listed or dataset.is_by_day
    }
    if not listings:
        raise FetchError("no stock list has been collected. Collect stock_list first")
    for symbol in (symbol for offer in supply.offers for symbol in offer.source.symbols(dataset.name)):
        # A file is read whatever the list says of its stock.
        listings[symbol] = listings[symbol] if listings.get(symbol, _UNLISTED).is_listed else _UNLISTED
    return listings


_UNLISTED = Listing(is_listed=False)


def _records_since(supply: Supply) -> date:
    newest = last_collected(supply.platform, supply.dataset.name)
    return newest - OVERLAP if newest else supply.platform.settings.history_start


def _newsworthy(work: Work, dataset: Dataset, verdicts: list[Verdict]) -> list[Verdict]:
    """A source that no longer has a day takes nothing away from what was collected of it."""
    if not verdicts:
        return []
    span = min(verdict.day for verdict in verdicts), max(verdict.day for verdict in verdicts)
    raw, clean = (work.platform.store.catalog.verdicts(name, *span) for name in (dataset.raw.name, dataset.name))

    def stands(verdict: Verdict) -> bool:
        was_delivered = verdict.day in raw and raw[verdict.day].is_usable
        return was_delivered and (verdict.state == "lost" or (verdict.day in clean and clean[verdict.day].is_usable))

    return [verdict for verdict in verdicts if verdict.is_usable or not stands(verdict)]


def _missed_days(supply: Supply, first: date) -> list[Verdict]:
    """The days of a snapshot dataset since its first collection that can no longer be had."""
    dataset, platform = supply.dataset, supply.platform
    if dataset.history != "snapshot":
        return []
    earlier = platform.store.catalog.verdicts(dataset.raw.name, platform.settings.history_start, first - ONE_DAY)
    began = min((day for day, verdict in earlier.items() if verdict.state != "lost"), default=first)
    days = platform.calendar.days(began, min(first, supply.newest_ready_day()) - ONE_DAY)
    missed = [day for day in days if day not in earlier or earlier[day].state in ("missing", "failed")]
    return [Verdict(name, day, "lost", LOST) for day in missed for name in (dataset.raw.name, dataset.name)]
