"""Which dataset is due to be collected now, and why the others are not."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from stock_assets.collector.source import FetchError
from stock_assets.market.calendar import ONE_DAY
from stock_assets.market.clock import at, moment_of
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.storage.snapshot import Snapshot

# After this, a dataset is collected once even though its source is seen not to be ready, so that it gets a verdict.
PATIENCE_ENDS = time(22, 0)
# The wait before another attempt is as long as the day has been overdue, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=20), timedelta(hours=4)


@dataclass(frozen=True)
class Due:
    # None for records, which have no partitions.
    day: date | None
    # The same for a while, so that it is launched once, and again if its run ends without a verdict.
    attempt: str


class Later(str):
    """A reason for waiting that names its end."""

    until: datetime

    @classmethod
    def of(cls, reason: str, until: datetime) -> "Later":
        later = cls(f"{reason} {until:%m-%d %H:%M}")
        later.until = until
        return later


def next_attempt(supply: Supply) -> datetime:
    """To the minute. What is due, or waits for a source or for the list, is looked at again at once."""
    due = what_is_due(supply)
    return (due.until if isinstance(due, Later) else supply.platform.clock()).replace(second=0, microsecond=0)


def what_is_due(supply: Supply) -> Due | str:
    """The attempt to make, or the reason for making none."""
    platform, dataset = supply.platform, supply.dataset
    if why := supply.why_not:
        return why
    try:
        supply.require_one_kind_of_data()
    except FetchError as error:
        return str(error)
    if dataset.name != "kline" and not all(map(platform.store.catalog.parts, dataset.inputs)):
        return "it waits for the stock list"
    return _day_due(supply) if dataset.is_by_day else _records_due(supply)


def _day_due(supply: Supply) -> Due | str:
    platform, name, day = supply.platform, supply.dataset.name, supply.newest_ready_day()
    upcoming = supply.ready_at(platform.calendar.shift(day, 1))
    # Minutes before a snapshot of today, it is not worth a request for each stock to have yesterday.
    is_overtaken = day < platform.last_finished_day and upcoming.date() == platform.last_finished_day
    is_done = supply.is_collected(day) and not _lacks_a_new_listing(supply, day)
    if is_done or is_overtaken or day < max(supply.oldest_day, platform.settings.history_start):
        return Later.of("next at", supply.first_try(platform.calendar.shift(day, 1)))
    if platform.clock() < supply.first_try(day):
        return Later.of("its source is often late, so it is first tried at", supply.first_try(day))
    tried = platform.store.catalog.verdicts(supply.dataset.raw.name, day, day).get(day)
    last_try = moment_of(tried.decided_at) if tried and moment_of(tried.decided_at) >= supply.ready_at(day) else None
    waiting = supply.offers[0].source.why_not_ready(name, day, platform.calendar.last_certain_before(day))
    if waiting and (last_try or platform.clock() < at(day, PATIENCE_ENDS)):
        return waiting
    return _after_a_wait(supply, day, supply.ready_at(day), last_try)


def _lacks_a_new_listing(supply: Supply, day: date) -> bool:
    """The bars were collected from an old list, and a newer one has a stock that was listed that day."""
    store = supply.platform.store
    listed, bars = (
        store.catalog.newest_verdict("stock_list", "published"),
        store.catalog.verdicts("raw/kline", day, day),
    )
    if supply.dataset.name != "kline" or not listed or day not in bars or listed.decided_at <= bars[day].decided_at:
        return False
    query = "FROM stock_list ANTI JOIN kline USING (symbol) WHERE list_date = $day AND is_listed"
    with store.connect() as duck:
        return bool(Snapshot(store, duck).arrow(query, {"day": day}, day, day).num_rows)


def _records_due(supply: Supply) -> Due | str:
    """Reports are published on closed days too, so every calendar day has its turn."""
    platform, dataset, now = supply.platform, supply.dataset, supply.platform.clock()
    if dataset.name == "stock_list":
        ready = supply.ready_at(supply.newest_ready_day())
    else:
        ready = max(moment for back in range(3) if (moment := supply.ready_at(now.date() - back * ONE_DAY)) <= now)
    tried, cleaned = (platform.store.catalog.newest_verdict(name) for name in (dataset.raw.name, dataset.name))
    if (
        cleaned
        and cleaned.is_usable
        and "coverage" in cleaned.detail
        and moment_of(cleaned.decided_at) >= ready
        and tried
        and tried.is_usable
    ):
        return Later.of(
            "next at",
            supply.ready_at(platform.calendar.shift(supply.newest_ready_day(), 1))
            if dataset.name == "stock_list"
            else ready + ONE_DAY,
        )
    last_try = moment_of(tried.decided_at) if tried and moment_of(tried.decided_at) >= ready else None
    return _after_a_wait(supply, None, ready, last_try)


def _after_a_wait(supply: Supply, day: date | None, ready: datetime, last_try: datetime | None) -> Due | str:
    if last_try:
        again = last_try + min(LONGEST_WAIT, max(SHORTEST_WAIT, last_try - ready))
        if supply.platform.clock() < again:
            return Later.of("not published yet, and tried again at", again)
    period = int(supply.platform.clock().timestamp() // SHORTEST_WAIT.total_seconds())
    return Due(day, f"{supply.dataset.name}:{last_try or ready:%Y-%m-%dT%H:%M:%S}:{period}")
