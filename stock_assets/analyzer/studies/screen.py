"""The securities that meet a condition on one day, with the values that decided it."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.formula.expressions import Formula
from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.panel.groups import industry_names
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.listing import is_delisting, listings
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.cautions import data_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext
from stock_assets.analyzer.studies.unknown_inputs import require_known
from stock_assets.config.studies import Screen
from stock_assets.datasets.batches.columns import nullable
from stock_assets.text.caution import Caution
from stock_assets.text.messages import Message


def run(context: StudyContext, study: Screen) -> Findings:
    market = context.market
    library = context.library()
    days = context.days(study.date, study.date)[-1:]
    formula = library.condition(study.formula)
    selection = market.panel.select(days)
    shown = _shown(library, formula)
    nodes = [formula.result.node, *([library.node(study.sort)] if study.sort else [])]
    evaluated = market.evaluate([*nodes, *shown], selection)
    verdicts = evaluated[0]
    is_listed = ~listings(market).is_unlisted[selection.rows]
    plural = market.instrument.plural
    verdicts[~is_listed] = 0
    undecided = int(np.isnan(verdicts).sum())
    cautions = data_cautions(context, days, nodes)
    stocks = int(is_listed.sum())
    if undecided == stocks > 0:
        raise context.no_value(study.formula, nodes[:1], selection)
    if undecided:
        # A screen words its own caution.
        require_known(context, study.formula, nodes[0], verdicts, selection, is_listed)
        reason = context.why_null(nodes[:1], selection)
        text = Message(
            "{undecided:,} of {stocks:,} {plural} could not be judged, and are left out: {reason}.",
            undecided=undecided,
            stocks=stocks,
            plural=plural,
            reason=reason,
        )
        cautions.append(Caution(text, undecided / stocks))
    if market.instrument is not STOCKS:
        most = np.bincount(market.panel.day).max()
        if 2 * stocks < most:
            cautions.append(
                Message(
                    "Only {stocks:,} {plural} have a bar on this day, where another day has {most:,}.",
                    stocks=stocks,
                    plural=plural,
                    most=most,
                )
            )
    labels = selection.labels()
    hits = np.flatnonzero(verdicts == 1)
    columns = {**labels, "name": context.names(labels["symbol"], days[0])}
    columns |= dict(zip(shown.values(), map(nullable, evaluated[len(nodes) :]), strict=True))
    columns |= {name: column for name, column in _about(market, selection).items() if name not in columns}
    if study.sort:
        hits = hits[np.argsort(-evaluated[1, hits], kind="stable")]
        columns["(sort)" if "sort" in columns else "sort"] = nullable(evaluated[1])
        unsorted = np.isnan(evaluated[1, hits]).sum()
        if unsorted:
            reason = context.why_null(nodes[1:], selection)
            cautions.append(
                Message(
                    "{unsorted:,} of the hits have no value of {sort!r}, and come last: {reason}.",
                    unsorted=unsorted,
                    sort=study.sort,
                    reason=reason,
                )
            )
    listed = hits[: study.limit]
    if len(listed) < len(hits) and not study.sort:
        cautions.append(
            Message("Of {count:,} hits, those with the lowest codes are kept. `sort` chooses which.", count=len(hits))
        )
    delisting = np.count_nonzero(is_delisting(market, selection.first[listed]) == 1)
    if delisting:
        text = Message(
            "{delisting:,} of the hits are in their delisting period. NOT IS_DELISTING leaves them out.",
            delisting=delisting,
        )
        cautions.append(Caution(text, delisting / len(listed)))
    summary = {"day": context.date_of(days[0]), "stocks": stocks, "hits": len(hits), "undecided": undecided}
    return Findings(summary, {"hits": pa.table(columns).take(listed)}, cautions + universe_cautions(context, days))


def evaluated_nodes(library: Library, study: Screen) -> list[Node]:
    """Returns all that a screen evaluates, with the outputs that it only shows."""
    formula = library.condition(study.formula)
    return [
        formula.result.node,
        library.node(study.sort) if study.sort else library.built_in.node("CLOSE"),
        *_shown(library, formula),
    ]


def _shown(library: Library, formula: Formula) -> dict[Node, str]:
    shown = {library.built_in.node("CLOSE"): "close"}
    for text, term in (*formula.outputs.items(), *formula.result.evidence):
        if term.constant is None and term.node is not formula.result.node:
            taken = ("symbol", "trade_date", "name", *map(str.lower, shown.values()))
            shown.setdefault(term.level.node, f"({text})" if text.lower() in taken else text)
    return shown


def _about(market: Market, selection: Selection) -> dict[str, pa.Array]:
    """Returns what every screen shows, whatever its formula."""
    if market.instrument is STOCKS and market.is_whole:
        day = market.panel.days[selection.days.start].item()
        market = market.from_day(selection.days.start)
        selection = market.panel.select(market.panel.between(day, day))
    columns = {
        "return_pct": nullable((100 * market.field("RETURNS")[selection.rows]).round(6)),
        "amount": nullable(market.field("AMOUNT")[selection.rows]),
    }
    if market.instrument is STOCKS:
        columns["industry"] = industry_names(market).take(
            nullable(market.field("INDUSTRY")[selection.rows]).cast(pa.int64())
        )
    return columns
