"""Stopping a study whose formula lacks its data for much of the pool. What is left would be no fair sample."""

import numpy as np

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, fields_of
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.text.caution import Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_MOST_UNKNOWN = 0.5
# A smaller share of bars without data is not worth a caution. Some stocks always lack some figure.
_FEW_UNKNOWN = 0.1


def require_known(
    context: StudyContext,
    text: str,
    node: Node,
    values: np.ndarray,
    selection: Selection,
    is_wanted: np.ndarray | None = None,
) -> list[str]:
    """Returns cautions about a formula's values on the selected bars, or on those of them that are wanted."""
    is_null = np.isnan(values)
    if len(values) and is_null.all():
        raise context.no_value(text, [node], selection)
    if is_wanted is None:
        is_wanted = np.ones(len(values), bool)
    is_null &= is_wanted
    wanted = np.count_nonzero(is_wanted)
    # A few nulls need no closer look, unless they may be all of one kind of security.
    if np.count_nonzero(is_null) <= (0 if context.market.instrument.kinds else _FEW_UNKNOWN * wanted):
        return []
    is_unknown = is_null & _lacks_data(context, node, selection)
    if not context.allows_unknown:
        _refuse_if_mostly_unknown(context, text, node, selection, is_wanted, is_unknown)

    null_share = np.count_nonzero(is_null) / wanted
    unknown_share = np.count_nonzero(is_unknown) / wanted
    if null_share <= _MOST_UNKNOWN and unknown_share <= _FEW_UNKNOWN:
        return []
    why = context.why_null([node], selection)
    return [
        Caution(
            Message(
                "{text!r} has a value on only {null_share:.0%} of the bars: {why}.",
                text=text,
                null_share=1 - null_share,
                why=why,
            ),
            null_share,
        )
    ]


def _lacks_data(context: StudyContext, node: Node, selection: Selection) -> np.ndarray:
    """A window that is still filling, and a field that only some stocks can have, are no lack of data."""
    lacks = np.zeros(len(selection), bool)
    for name in fields_of([node]):
        if not field_named(name).is_sparse:
            lacks |= np.isnan(selection.take(context.market.field(name)))
    return lacks


def _refuse_if_mostly_unknown(
    context: StudyContext, text: str, node: Node, selection: Selection, is_wanted: np.ndarray, is_unknown: np.ndarray
) -> None:
    """Each kind of security is judged by itself, so that the funds of a mixed market cannot drop out unseen."""
    market = context.market
    for kind in market.instrument.parts:
        pool = is_wanted
        if market.instrument.kinds:
            pool = pool & market.is_of_kind(kind.plural)[market.panel.stock[selection.rows]]
        share = is_unknown[pool].mean() if pool.any() else 0
        if share > _MOST_UNKNOWN:
            raise StockAssetsError(
                Message(
                    "{text!r} is unknown for {share:.0%} of the bars of the {kind}, so a result would mislead: "
                    "{why_null}. Import or collect that data, or choose days that have it. To go on with the bars "
                    "that have a value, give `--allow-unknown`.",
                    text=text,
                    share=share,
                    kind=kind.plural,
                    why_null=context.why_null([node], selection),
                )
            )
