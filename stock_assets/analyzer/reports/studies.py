"""The figures and tables of each kind of saved result."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.reports.figures import DOWN, LINES, NEUTRAL, UP, bars, figure, label, line, listed
from stock_assets.analyzer.reports.page import Page

Tables = dict[str, pa.Table]
HEAT_MAP_SIDE, BETA_LINES = 100, 20
IMPACT_TITLES = {
    "changes": "What was changed",
    "screens": "Stocks that entered or left a screen",
    "backtests": "Backtests that changed",
    "trades": "Trades made only before, or only after",
    "values": "Indicators and factors that moved",
    "cells": "Each value that moved",
}


def _screen(page: Page, tables: Tables) -> None:
    page.tables = {"Hits": tables["hits"]}


def _factor(page: Page, tables: Tables) -> None:
    ic, decay, horizon = tables["ic"], tables["decay"], page.headlines["horizon"]
    means, daily = (tables[name].filter(pc.field("horizon") == horizon) for name in ("quantiles", "daily_quantiles"))
    groups = [daily.filter(pc.field("quantile") == each) for each in listed(means["quantile"])]
    shades = [f"hsl({150 + 210 * share:.0f}, 65%, 42%)" for share in np.linspace(0, 1, len(groups))]
    page.figures = [
        figure(
            "Rank IC, summed over the days",
            *(line(name, ic["trade_date"], np.nancumsum(ic[name])) for name in ic.column_names[2:]),
        ),
        figure("Mean IC by horizon", bars("IC", decay["horizon"], decay["ic_mean"]), xaxis={"type": "category"}),
        figure(
            f"Mean {horizon}-day return over that of all stocks, in percent, by quantile",
            bars("excess", means["quantile"], means["excess_pct"]),
            xaxis={"type": "category"},
        ),
        figure(
            "Each quantile's daily return, summed, in percent and before costs",
            *(
                line(f"Q{place}", rows["trade_date"], np.cumsum(rows["return_pct"]) / horizon, shade)
                for place, (rows, shade) in enumerate(zip(groups, shades, strict=True), 1)
            ),
        ),
    ]
    page.tables = {"Decay": decay, "Quantiles, from the lowest": tables["quantiles"]}


def _backtest(page: Page, tables: Tables) -> None:
    equity = tables["equity"]
    days, has_index = equity["trade_date"], equity["benchmark"].null_count < equity.num_rows
    index = [line("benchmark", days, equity["benchmark"], NEUTRAL)] * has_index
    page.figures = [
        figure("Equity, in CNY", line("equity", days, equity["equity"], LINES[0]), *index, is_wide=True, height=360),
        figure(
            "Drawdown, in percent", line("drawdown", days, -np.asarray(equity["drawdown_pct"]), DOWN, fill="tozeroy")
        ),
        figure("Stocks held", line("positions", days, equity["positions"]), yaxis={"rangemode": "tozero"}),
    ]
    reasons = tables["refused"].group_by(["side", "reason"]).aggregate([([], "count_all")])
    page.tables = {
        **{title: tables[name] for name, title in (("folds", "Walk forward"), ("sweep", "Sweep")) if name in tables},
        "Refused orders, by reason": reasons.rename_columns({"count_all": "orders"}).sort_by(
            [("orders", "descending")]
        ),
        "Holdings at the end": tables["holdings"],
        "Trades, newest first": tables["trades"][::-1],
        "Refused orders, newest first": tables["refused"][::-1],
    }


def _correlation(page: Page, tables: Tables) -> None:
    ((name, table),) = tables.items()
    if name == "similar":
        page.figures = [figure("Correlation", bars(name, table["symbol"], table["correlation"]), is_wide=True)]
        page.tables = {"Most similar": table}
    elif name == "beta":
        symbols = listed(table["symbol"].unique())
        each = {symbol: table.filter(pc.field("symbol") == symbol) for symbol in symbols[:BETA_LINES]}
        lines = (line(symbol, rows["trade_date"], rows["beta"]) for symbol, rows in each.items())
        title = f"Rolling beta{_of(len(each), len(symbols))}"
        page.figures = [figure(title, *lines, is_wide=True, height=500, showlegend=True)]
    else:
        side = min(HEAT_MAP_SIDE, table.num_rows)
        names = list(map(label, listed(table.column(0)[:side])))
        cells = {"x": names, "y": names, "z": [listed(table.column(1 + place)[:side]) for place in range(side)]}
        scale = {"zmin": -1, "zmax": 1, "colorscale": [[0, DOWN], [0.5, "#ffffff"], [1, UP]]}
        page.figures = [
            figure(
                f"Correlation{_of(side, table.num_rows)}",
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


def _impact(page: Page, tables: Tables) -> None:
    page.tables = {title: tables[name] for name, title in IMPACT_TITLES.items()}


def _of(shown: int, there_are: int) -> str:
    return f": the first {shown} of {there_are:,}" if shown < there_are else ""


FILLERS: dict[str, Callable[[Page, Tables], None]] = {
    "screen": _screen,
    "factor": _factor,
    "backtest": _backtest,
    "correlation": _correlation,
    "impact": _impact,
}
