"""One security's candles and indicators."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.reports.figures import (
    DOWN,
    LINES,
    NEUTRAL,
    UP,
    Figure,
    Trace,
    bars,
    figure,
    line,
    listed,
    panes,
    tones,
    trading_days,
)

PRICES = ("open", "high", "low", "close")
# These are drawn over the candles, and each of the others in a pane of its own.
OVERLAYS = {"MA": ("ma5", "ma20", "ma60"), "BOLL": ("boll_upper", "boll_mid", "boll_lower")}
PANES = {
    "MACD": ("macd_dif", "macd_dea", "macd_hist"),
    "KDJ": ("kdj_k", "kdj_d", "kdj_j"),
    "RSI": ("rsi6", "rsi12", "rsi24"),
}
INDICATORS = OVERLAYS | PANES
IN_YUAN = (*PRICES, *OVERLAYS["MA"], *OVERLAYS["BOLL"], *PANES["MACD"])


def _marks(name: str, x: Sequence[str], y: np.ndarray, shape: str, colour: str, texts: Sequence[str]) -> Trace:
    marker = {"symbol": shape, "color": colour, "size": 11, "line": {"color": "#fff", "width": 1}}
    return line(
        name, pa.array(x, pa.string()), y, mode="markers", marker=marker, text=list(texts), hovertemplate="%{text}"
    )


def _trades(trades: pa.Table, times: list[str], days: np.ndarray, of: Mapping[str, np.ndarray]) -> list[Trace]:
    """A trade is marked at the first bar that ends on its day or later."""
    marks = []
    for action, edge, shape, colour in (("buy", "low", "triangle-up", UP), ("sell", "high", "triangle-down", DOWN)):
        of_action = trades.filter(pc.field("action") == action)
        dates = of_action["trade_date"].to_numpy()
        is_shown = (days[0] <= dates) & (dates <= days[-1])
        places = np.searchsorted(days, dates[is_shown])
        rows = of_action.filter(is_shown).to_pylist()
        texts = [f"{abs(row['shares']):,.0f} @ {row['price']:.3f}" for row in rows]
        beside = of[edge][places] * (0.985 if action == "buy" else 1.015)
        marks += [_marks(action, [times[place] for place in places], beside, shape, colour, texts)] if rows else []
    return marks


def candles(
    title: str, values: pa.Table, indicators: Sequence[str], formula: str | None, trades: pa.Table | None, link: str
) -> Figure:
    """`values` has each bar's `time`, `trade_date`, prices, `volume`, `step`, the indicators' lines and `formula`."""
    times = listed(values["time"])
    days = values["trade_date"].to_numpy()
    of = {name: np.asarray(values[name], float).round(4) for name in values.column_names[2:]}
    traces: list[Trace] = [
        {
            "type": "candlestick",
            "label": "price",
            "x": times,
            **{name: listed(of[name]) for name in PRICES},
            "increasing": {"line": {"color": UP, "width": 1}, "fillcolor": UP},
            "decreasing": {"line": {"color": DOWN, "width": 1}, "fillcolor": DOWN},
            "showlegend": False,
        },
        bars("volume", times, of["volume"], tones(of["close"] - of["open"]), yaxis="y2", showlegend=False),
    ]
    own_panes = [name for name in PANES if name in indicators]
    for indicator in indicators:
        axis = f"y{3 + own_panes.index(indicator)}" if indicator in PANES else "y"
        for name, colour in zip(INDICATORS[indicator], [NEUTRAL] * 3 if indicator == "BOLL" else LINES, strict=False):
            drawn = bars(name, times, of[name]) if name == "macd_hist" else line(name, times, of[name], colour)
            traces.append(drawn | {"name": name.upper(), "yaxis": axis, "showlegend": indicator == "MA"})
    if formula:
        own_panes.append("")
        traces.append(line(f"{formula[:40]} ", times, of["formula"], LINES[3], yaxis=f"y{2 + len(own_panes)}"))
    ex = np.flatnonzero(of["step"] != 1)
    if len(ex):
        steps = [f"÷ {step:.4f}" for step in of["step"][ex]]
        traces.append(
            _marks("ex_date", [times[place] for place in ex], of["low"][ex] * 0.97, "diamond", LINES[1], steps)
        )
    traces += _trades(trades, times, days, of) if trades else []
    return figure(
        title,
        *traces,
        is_wide=True,
        large_axes=["y2"],
        link=link,
        height=440 + 110 * len(own_panes),
        xaxis=trading_days(anchor=f"y{2 + len(own_panes)}", rangeslider={"visible": False}),
        **panes((3.4, 0.9, *[1.1] * len(own_panes)), ("", "", *own_panes)),
    )
