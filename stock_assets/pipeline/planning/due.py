"""Which dataset is due to be collected now, and why the others are not."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from stock_assets.collector.source import FetchError
from stock_assets.datasets import security_list
from stock_assets.market.calendar import ONE_DAY
from stock_assets.market.clock import at, moment_of
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.text.messages import Message

# After this, a dataset is collected once even though its source is seen not to be ready, so that it gets a verdict.
PATIENCE_ENDS = time(22, 0)
# The wait before another attempt is as long as the day has been overdue, within these bounds.
SHORTEST_WAIT = timedelta(minutes=20)
LONGEST_WAIT = timedelta(hours=4)


@dataclass(frozen=True)
class Due:
    # This is None for records, which have no partitions.
    day: date | None
    # This stays the same for a while, so the attempt is launched once, and again if its run ends without a verdict.
    attempt: str


class Later(Message):
    """A reason for waiting, with the time at which the wait ends."""

    until: datetime

    @classmethod
    def ending(cls, reason: str, until: datetime) -> "Later":
        text = Message("{reason} {until:%m-%d %H:%M}", reason=reason, until=until)
        later = cls.of(text.template, text.values)
        later.until = until
        return later


def next_attempt(feeds: DatasetFeeds) -> datetime:
    """Returns the time to the minute. What is due, or waits for a source or the list, is looked at again at once."""
    due = what_is_due(feeds)
    return (due.until if isinstance(due, Later) else feeds.clock.now()).replace(second=0, microsecond=0)


def what_is_due(feeds: DatasetFeeds) -> Due | str:
    """Returns the attempt to make, or the reason for making none."""
    dataset = feeds.dataset
    why = feeds.why_not
    if why:
        return why
    try:
        feeds.require_one_kind_of_data()
    except FetchError as error:
        return str(error)
    if not dataset.is_primary and not all(map(feeds.store.catalog.parts, dataset.inputs)):
        return Message("it waits for the stock list")
    return _day_due(feeds) if dataset.is_by_day else _records_due(feeds)


def _day_due(feeds: DatasetFeeds) -> Due | str:
    clock = feeds.clock
    name = feeds.dataset.name
    day = feeds.newest_ready_day()
    upcoming = feeds.ready_at(clock.calendar.shift(day, 1))
    # Minutes before a snapshot of today, it is not worth a request for each stock to have yesterday.
    is_overtaken = day < clock.last_finished_day and upcoming.date() == clock.last_finished_day
    is_done = feeds.is_collected(day) and not _lacks_a_new_listing(feeds, day)
    if is_done or is_overtaken or day < max(feeds.oldest_day, feeds.settings.history_start):
        return Later.ending(Message("next at"), feeds.first_try(clock.calendar.shift(day, 1)))
    if _costs_a_request_for_each_stock(feeds, day):
        return Later.ending(Message("no source has the whole of the day before at once, so it waits until"), upcoming)
    if clock.now() < feeds.first_try(day):
        return Later.ending(Message("its source is often late, so it is first tried at"), feeds.first_try(day))
    tried = feeds.store.catalog.verdicts(feeds.dataset.raw.name, day, day).get(day)
    last_try = moment_of(tried.decided_at) if tried and moment_of(tried.decided_at) >= feeds.ready_at(day) else None
    waiting = feeds.ranked[0].source.why_not_ready(name, day, clock.calendar.last_certain_before(day))
    if waiting and (last_try or clock.now() < at(day, PATIENCE_ENDS)):
        return waiting
    return _after_a_wait(feeds, day, feeds.ready_at(day), last_try)


def _costs_a_request_for_each_stock(feeds: DatasetFeeds, day: date) -> bool:
    """Once the market has opened, the batch quotes no longer have the day before."""
    if not feeds.dataset.is_primary or feeds.clock.calendar.session_at(feeds.clock.now()) == day:
        return False
    return all(ranked.source.is_remote and not ranked.feed.is_bulk for ranked in feeds.history_feeds)


def _lacks_a_new_listing(feeds: DatasetFeeds, day: date) -> bool:
    """Tells whether the bars were collected from an old list, and a newer one has a stock that was listed that day."""
    if not feeds.dataset.is_primary:
        return False
    store = feeds.store
    listed = store.catalog.newest_verdict(security_list().name, "published")
    bars = store.catalog.verdicts(feeds.dataset.raw.name, day, day).get(day)
    if not listed or not bars or listed.decided_at <= bars.decided_at:
        return False
    query = "FROM stock_list ANTI JOIN kline USING (symbol) WHERE list_date = $day AND is_listed"
    with store.connect() as duck:
        return bool(Snapshot(store, duck).arrow(query, {"day": day}, day, day).num_rows)


def _records_due(feeds: DatasetFeeds) -> Due | str:
    """Reports are published on closed days too, so every calendar day has its turn."""
    clock = feeds.clock
    dataset = feeds.dataset
    now = feeds.clock.now()
    if dataset.is_security_list:
        ready = feeds.ready_at(feeds.newest_ready_day())
    else:
        ready = max(moment for back in range(3) if (moment := feeds.ready_at(now.date() - back * ONE_DAY)) <= now)
    tried, cleaned = (feeds.store.catalog.newest_verdict(name) for name in (dataset.raw.name, dataset.name))
    if cleaned and cleaned.is_collected and moment_of(cleaned.decided_at) >= ready and tried and tried.is_usable:
        return Later.ending(
            Message("next at"),
            feeds.ready_at(clock.calendar.shift(feeds.newest_ready_day(), 1))
            if dataset.is_security_list
            else ready + ONE_DAY,
        )
    last_try = moment_of(tried.decided_at) if tried and moment_of(tried.decided_at) >= ready else None
    return _after_a_wait(feeds, None, ready, last_try)


def _after_a_wait(feeds: DatasetFeeds, day: date | None, ready: datetime, last_try: datetime | None) -> Due | str:
    if last_try:
        again = last_try + min(LONGEST_WAIT, max(SHORTEST_WAIT, last_try - ready))
        if feeds.clock.now() < again:
            return Later.ending(Message("not published yet, and tried again at"), again)
    period = int(feeds.clock.now().timestamp() // SHORTEST_WAIT.total_seconds())
    return Due(day, f"{feeds.dataset.name}:{last_try or ready:%Y-%m-%dT%H:%M:%S}:{period}")
