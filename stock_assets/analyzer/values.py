"""The values of formulas on each bar."""

import pyarrow as pa

from stock_assets.analyzer.study import Desk, Findings
from stock_assets.datasets.batches.columns import nullable
from stock_assets.errors import StockAssetsError
from stock_assets.studies import Values


def run(desk: Desk, study: Values) -> Findings:
    if taken := {"symbol", "trade_date"} & set(study.columns):
        raise StockAssetsError(f"A column cannot be named {taken.pop()}.")
    library, days, stocks = desk.library(), desk.days(study.start, study.end), desk.stocks(study.symbols)
    nodes, selection = list(map(library.node, study.formulas)), desk.market.panel.select(days, stocks)
    columns = dict(zip(study.columns, map(nullable, desk.market.evaluate(nodes, selection)), strict=True))
    cautions = [
        str(desk.no_value(name, [node], selection))
        for (name, column), node in zip(columns.items(), nodes, strict=True)
        if 0 < len(column) == column.null_count
    ]
    return Findings(
        {}, {"values": pa.table(selection.labels() | columns)}, cautions + desk.cautions(days, nodes, stocks)
    )
