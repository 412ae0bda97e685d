"""The page of a correlation study."""

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.reports.figures import DOWN, UP, bars, figure, label, line, listed
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

HEAT_MAP_SIDE = 100
BETA_LINES = 20


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    ((name, table),) = tables.items()
    if name == "similar":
        page.figures = [
            figure(Message("Correlation"), bars("correlation", table["symbol"], table["correlation"]), is_wide=True)
        ]
        page.tables = {Message("Most similar"): table}
    elif name == "beta":
        symbols = listed(table["symbol"].unique())
        by_symbol = {symbol: table.filter(pc.field("symbol") == symbol) for symbol in symbols[:BETA_LINES]}
        lines = (line(symbol, rows["trade_date"], rows["beta"]) for symbol, rows in by_symbol.items())
        title = (
            Message("Rolling beta")
            if len(by_symbol) == len(symbols)
            else Message("Rolling beta of the first {count} of {total:,}", count=len(by_symbol), total=len(symbols))
        )
        page.tables = {Message("Beta"): table}
        page.figures = [figure(title, *lines, is_wide=True, height=500, showlegend=True)]
    else:
        page.tables = {Message("The matrix"): table}
        side = min(HEAT_MAP_SIDE, table.num_rows)
        names = list(map(label, listed(table.column(0)[:side])))
        cells = {"x": names, "y": names, "z": [listed(table.column(1 + place)[:side]) for place in range(side)]}
        scale = {"zmin": -1, "zmax": 1, "colorscale": [[0, DOWN], [0.5, "#ffffff"], [1, UP]]}
        page.figures = [
            figure(
                Message("Correlation")
                if side == table.num_rows
                else Message("Correlation of the first {side} of {rows:,}", side=side, rows=table.num_rows),
                {
                    "type": "heatmap",
                    "name": "",
                    **cells,
                    **scale,
                    **({"texttemplate": "%{z:.2f}"} if side <= 20 else {}),
                },
                is_wide=True,
                height=min(1000, 300 + 30 * side),
                hovermode="closest",
                plot_bgcolor="#d9dde2",
                xaxis={"type": "category", "automargin": True, "showgrid": False},
                yaxis={"type": "category", "automargin": True, "showgrid": False, "autorange": "reversed"},
            )
        ]
