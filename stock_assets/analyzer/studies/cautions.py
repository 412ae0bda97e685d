"""Cautions that any study can carry: about its days, its bars, and the stocks that it could choose from."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.program import bars_needed
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.operations import FIRST_WINDOWED, Op
from stock_assets.analyzer.formula.terms import STARTS_LATE
from stock_assets.analyzer.panel.instruments import FUNDS, INSTRUMENTS, STOCKS
from stock_assets.analyzer.panel.listing import beyond_limit, listings
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.studies.leakage import leakage_cautions
from stock_assets.config.studies import OverDays
from stock_assets.datasets.factors import LATER_RETURNS
from stock_assets.datasets.technical import SETTLING_BARS
from stock_assets.market.calendar import ONE_DAY, describe_days
from stock_assets.market.rulebook import pays_income_daily
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.messages import Message, joined

# In any period of this many trading days, some stocks are delisted.
_SURVIVAL_DAYS = 480
# A stock with a bar in this many trading days before a period is taken to be halted in it, and not to be missing.
_LONGEST_HALT = 250
_LARGEST_ORDINARY_RETURN = 0.3
_NAMED = 3


def _some(texts: list[str], count: int) -> str:
    return joined(", ", texts) + (
        Message(" and {count:,} more", count=count - len(texts)) if count > len(texts) else ""
    )


def describe_bars(market: Market, rows: np.ndarray) -> str:
    panel = market.panel
    named: list[str] = [
        Message("{symbols} on {days}", symbols=panel.symbols[panel.stock[row]], days=panel.days[panel.day[row]])
        for row in rows[:_NAMED]
    ]
    return _some(named, len(rows))


def span_cautions(context: StudyContext, study: OverDays, first_day: int | None = None, why: str = "") -> list[str]:
    """Says where a study covers less than it was asked to. It starts on `first_day`, for the reason `why`."""
    days = context.days_of(study)
    calendar = context.calendar
    cautions: list[str] = []
    first_day = max(days.start, first_day or 0)
    first = context.date_of(first_day)
    last = context.date_of(days[-1])
    if study.start and first > study.start and calendar.shift(study.start - ONE_DAY, 1) < first:
        why = why if first_day > days.start else Message("the store has no bars in between")
        text = Message(
            "It starts on {first}, and not on {start} as you asked, because {why}.",
            first=first,
            start=study.start,
            why=why,
        )
        cautions.append(Caution(text, (first - study.start) / (last - study.start)))
    if study.end and calendar.shift(last, 1) <= study.end:
        text = Message(
            "It ends on {last}, and not on {end} as you asked, because the stored bars end then.",
            last=last,
            end=study.end,
        )
        cautions.append(Caution(text, (study.end - last) / (study.end - first)))
    return cautions


def data_cautions(
    context: StudyContext,
    days: range,
    nodes: Sequence[Node] = (),
    stocks: np.ndarray | None = None,
    is_from_market: bool = False,
) -> list[str]:
    """Returns cautions about these days, and about the earlier ones that the nodes' windows reach.

    With `stocks`, those about other stocks are left out. `is_from_market` says that they were chosen among all.
    """
    panel = context.market.panel
    cautions: list[str] = []
    reach = max(map(bars_needed, nodes), default=1) - 1
    if any(node.op in (Op.SMOOTH, Op.SMOOTH_BY, Op.BAR_BY_BAR, Op.SAR, Op.WINNER, Op.COST) for node in ancestry(nodes)):
        reach += SETTLING_BARS
    reached = range(max(0, days.start - reach), days.stop)
    stored = panel.days[reached.start : reached.stop].tolist()
    lacking = set(context.calendar.days(stored[0], stored[-1])).difference(stored)
    selection = panel.select(reached, stocks)
    after_gaps = np.searchsorted(panel.days, np.array(sorted(lacking), "M8[D]"))
    if lacking:
        may_hide = (context.market.is_unadjusted & selection.is_selected)[np.isin(panel.day, after_gaps)].any()
        hidden = Message(" A dividend or split on those days would show as a loss.") if may_hide else ""
        text = Message(
            "The store has no bars on {days}, and windows do not count those days.{hidden} To fill them, run "
            "`stock-assets run --from {lacking} --to {last_lacking}`.",
            days=describe_days(lacking, 3),
            hidden=hidden,
            lacking=min(lacking),
            last_lacking=max(lacking),
        )
        cautions.append(Caution(text, min(1, len(lacking) * (reach + 1) / len(reached))))
    cautions += _of_adjustment(context.market, selection, after_gaps)
    cautions += _of_short_history(context.market, nodes, days, stocks)
    cautions += _of_few_periods(nodes, days)
    cautions += _of_first_days(context.market, nodes, reached, stocks)
    for name in fields_of(nodes):
        if field_named(name).origin.may_leak and context.market.instrument is STOCKS:
            cautions += leakage_cautions(context.market, name, days)
    symbols = None if stocks is None else np.take(panel.symbols, stocks).tolist()
    return cautions + context.doubts(stored[0], stored[-1], symbols, is_from_market)


def timing_cautions(nodes: Sequence[Node], prices: str) -> list[str]:
    late = [name for name in fields_of(nodes) if field_named(name).origin.is_published_late and prices == "close"]
    return [
        Caution(
            Message(
                "{name} comes out after the close, so returns from that close could not have been earned.", name=name
            ),
            VOIDS,
        )
        for name in late
    ]


def _of_adjustment(market: Market, selection: Selection, after_gaps: np.ndarray) -> Iterator[str]:
    """The days after a gap in the store are left out, because the caution about that gap covers them."""
    panel = market.panel
    is_unadjusted = market.is_unadjusted & selection.is_selected
    if FUNDS in market.instrument.parts:
        is_unadjusted &= ~np.array(list(map(pays_income_daily, panel.symbols)))[panel.stock]
    if not is_unadjusted.any():
        return
    beyond = beyond_limit(market)[selection.is_selected[beyond_limit(market)]]
    if len(beyond):
        yield Caution(
            Message(
                "{count:,} bars closed beyond their limit, so an ex-date there is probably unseen or has wrong terms, "
                "and shows as a loss or a gain: {bars}. Import those corporate actions, or bars with "
                "`pre_close`.",
                count=len(beyond),
                bars=describe_bars(market, beyond),
            ),
            len(beyond) / len(selection),
        )
    by_day = np.bincount(panel.day[is_unadjusted])
    by_day -= np.bincount(panel.day[beyond], minlength=len(by_day))
    by_day[after_gaps[after_gaps < len(by_day)]] = 0
    if by_day.any():
        when = describe_days(panel.days[np.flatnonzero(by_day)].tolist(), 2)
        yield Caution(
            Message(
                "{by_day:,} bars have no adjustment data, on {when}. A dividend or split there would show as a loss. "
                "Import corporate actions or bars with `pre_close`.",
                by_day=by_day.sum(),
                when=when,
            ),
            by_day.sum() / len(selection),
        )


def _of_short_history(market: Market, nodes: Sequence[Node], days: range, stocks: np.ndarray | None) -> Iterator[str]:
    over_market_days = ancestry(nodes, lambda node: node.op == Op.ON_MARKET_DAYS)
    if any(
        node.op in (Op.SUM_EVER, Op.HIGHEST_EVER, Op.BARS_BELOW) or node.name == "BARS" for node in over_market_days
    ):
        first = market.panel.select(days, stocks).first
        late = len(np.unique(market.panel.stock[first[market.field(STARTS_LATE)[first] == 1]]))
        if late:
            yield Caution(
                Message(
                    "{late:,} stocks were listed before their first stored bar, so a count, sum or extreme since the "
                    "first bar covers only a part of their lives. For a stock's age, use LIST_DAYS.",
                    late=late,
                ),
                late / len(first),
            )


def _of_few_periods(nodes: Sequence[Node], days: range) -> Iterator[str]:
    smooths = any(node.op == Op.BAR_BY_BAR and node.options[0] == Op.SMOOTH for node in ancestry(nodes))
    if smooths and days.start < 5 * SETTLING_BARS:
        yield (
            Message(
                "A weekly or monthly EMA or SMA takes about {settling_bars} such bars to settle, and the store has "
                "only {start:,} days before this starts. It will differ from a terminal's, and so will MACD and KDJ.",
                settling_bars=SETTLING_BARS,
                start=days.start,
            )
        )


def _of_first_days(market: Market, nodes: Sequence[Node], days: range, stocks: np.ndarray | None) -> Iterator[str]:
    combining = [node for node in ancestry(nodes) if node.op >= FIRST_WINDOWED and node.op != Op.CS_RANK]
    if any(operand.name == "RETURNS" for node in combining for operand in node.operands):
        rows = np.intersect1d(market.panel.select(days, stocks).first, market.panel.stock_edges)
        jumps = rows[market.field("RETURNS")[rows] > _LARGEST_ORDINARY_RETURN]
        if len(jumps):
            yield (
                Message(
                    "RETURNS has {count:,} first days' rises from the issue price, which can swamp the others: "
                    "{bars}. {later_returns} is null on a first day.",
                    count=len(jumps),
                    bars=describe_bars(market, jumps),
                    later_returns=LATER_RETURNS,
                )
            )


def universe_cautions(
    context: StudyContext, days: range, stocks: np.ndarray | None = None, is_from_market: bool = False
) -> list[str]:
    """Returns cautions about the stocks that there were to choose from. `stocks` has those that were chosen."""
    if context.market.instrument is INSTRUMENTS["index"]:
        return []
    if context.market.instrument is FUNDS:
        is_long = len(days) >= _SURVIVAL_DAYS and (stocks is None or is_from_market)
        return (
            [Message("No list here says which funds have closed. If the store lacks them, that flatters the result.")]
            if is_long
            else []
        )
    undated = listings(context.market).undated
    cautions: list[str] = []
    count = len(undated if stocks is None else np.intersect1d(undated, stocks))
    if count:
        cautions.append(
            Message(
                "{count:,} Beijing stocks have no listing date, so their bars from 2020-07-27 on all count, though "
                "some may be over-the-counter quotes. Import a stock list, or leave them out with NOT IS_BEIJING.",
                count=count,
            )
        )
    return [*cautions, *_of_survivorship(context, days)] if stocks is None or is_from_market else cautions


def _of_survivorship(context: StudyContext, days: range) -> Iterator[str]:
    """Measures the stored bars against the stock list, if that names stocks that were delisted since the first day."""
    panel = context.market.panel
    listed = context.market.stock_list
    first = panel.days[days.start]
    last = panel.days[days[-1]]
    plural = context.market.instrument.plural
    list_dates = listed["list_date"].to_numpy()
    delist_dates = listed["delist_date"].to_numpy()
    was_listed = ~(list_dates > last) & ~(delist_dates <= first)
    is_gone = was_listed & ~np.isnat(delist_dates)
    traded = context.market.traded(days, _LONGEST_HALT)
    has_bars = np.asarray(pc.is_in(listed["symbol"], traded))
    # A stock that the newest whole list lacks has gone, though nothing says when.
    was_listed &= has_bars | is_gone | np.asarray(listed["is_current"])
    lacking = is_gone & ~has_bars
    if lacking.any():
        named = _some(pc.filter(listed["symbol"], lacking)[:_NAMED].to_pylist(), lacking.sum())
        yield Caution(
            Message(
                "The store has bars of {with_bars:,} of the {listed:,} {plural} that were listed on these "
                "days. Of the {delisted:,} that have since been delisted, {lacking:,} have none ({named}), and "
                "{last_lacking:,} of those went within these days. Unless they were halted throughout, this favours "
                "survivors, which flatters the result.",
                with_bars=(was_listed & has_bars).sum(),
                listed=was_listed.sum(),
                plural=plural,
                delisted=is_gone.sum(),
                lacking=lacking.sum(),
                named=named,
                last_lacking=(lacking & (delist_dates <= last)).sum(),
            ),
            lacking.sum() / was_listed.sum(),
        )
    elif not is_gone.any() and len(days) >= _SURVIVAL_DAYS:
        last_days = panel.day[panel.stock_edges[1:] - 1]
        stopped = np.count_nonzero((days.start <= last_days) & (last_days < days[-1] - 60))
        yield (
            Message(
                "No stock list here names a stock delisted since {first}, so it is not known how many are missing. "
                "{stopped:,} of {count:,} stocks stop trading. If delisted ones are missing, that flatters the "
                "result. Import a list with delisting dates.",
                first=first,
                stopped=stopped,
                count=len(traded),
            )
        )
