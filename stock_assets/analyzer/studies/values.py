"""The values of formulas on each bar."""

import pyarrow as pa

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.formula.sets import expanded
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext
from stock_assets.config.studies import Values, by_name
from stock_assets.datasets.batches.columns import nullable
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def _labels(market: Market, selection: Selection) -> dict[str, pa.Array]:
    """Spelling the symbols out takes longer than most formulas do, so those of the last selection are kept."""
    key = selection.first.tobytes(), selection.end.tobytes()
    if market.derived.get(_labels, [None])[0] != key:
        labels = selection.encoded_labels()
        # This is the type in which pandas has text.
        symbols = labels["symbol"].dictionary.cast(pa.large_string()).take(labels["symbol"].indices)
        market.derived[_labels] = key, labels | {"symbol": symbols}
    return dict(market.derived[_labels][1])


def run(context: StudyContext, study: Values) -> Findings:
    formulas = expanded(by_name(study.columns), context.own_factors)
    taken = {"symbol", "trade_date"} & set(formulas)
    if taken:
        raise StockAssetsError(Message("A column cannot be named {taken}.", taken=taken.pop()))
    library = context.library()
    days = context.days(study.start, study.end)
    stocks = context.stocks(study.symbols)
    nodes = list(map(library.node, formulas.values()))
    selection = context.market.panel.select(days, stocks)
    columns = dict(zip(formulas, map(nullable, context.market.evaluate_each(nodes, selection)), strict=True))
    cautions = [
        str(context.no_value(name, [node], selection))
        for (name, column), node in zip(columns.items(), nodes, strict=True)
        if 0 < len(column) == column.null_count
    ]
    cautions += span_cautions(context, study)
    return Findings(
        {},
        {"values": pa.table(_labels(context.market, selection) | columns)},
        cautions + data_cautions(context, days, nodes, stocks),
    )
