"""Plotly figures as plain values. Red is up."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.reports.labels import LABELS

UP = "#d32f2f"
DOWN = "#14854f"
NEUTRAL = "#7b8794"
# These colours are for lines that mean neither up nor down.
LINES = ["#1f5fbf", "#e08a00", "#8e44ad", "#00838f", "#6d4c41", "#37474f"]
Trace = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    title: str
    traces: Sequence[Trace]
    layout: dict[str, Any]
    is_wide: bool
    # These y axes have sums of money or shares.
    large_axes: Sequence[str]
    # A click on a bar opens this address, with the bar's day at its end.
    link: str


def label(text: object) -> str:
    """Escapes the text, because Plotly reads HTML tags in its labels."""
    return escape(str(text), quote=False)


def listed(values: Any) -> list[Any]:
    """Returns the values as a list that JSON can hold, with dates and times as text."""
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    return list((column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist())


def _named(name: str) -> Trace:
    """A trace that is named for a column gets that column's label."""
    return {"label": name} if name in LABELS else {"name": label(name)}


def line(name: str, x: Any, y: Any, colour: str | None = None, **more: Any) -> Trace:
    return {**_named(name), "x": listed(x), "y": listed(y), "mode": "lines", "line": _pen(colour), **more}


def _pen(colour: str | None) -> dict[str, Any]:
    return {"width": 1.4} | ({"color": colour} if colour else {})


def bars(name: str, x: Any, y: Any, colour: Any = None, **more: Any) -> Trace:
    """Returns a bar trace. If no colour is given, each bar is coloured by its sign."""
    marker = {"color": tones(y) if colour is None else colour}
    return {"type": "bar", **_named(name), "x": listed(x), "y": listed(y), "marker": marker, **more}


def tones(changes: Any) -> list[str]:
    signs = np.sign(np.nan_to_num(np.asarray(changes, float))).astype(int)
    return list(np.array([NEUTRAL, UP, DOWN])[signs].tolist())


def figure(
    title: str, *traces: Trace, is_wide: bool = False, large_axes: Sequence[str] = (), link: str = "", **layout: Any
) -> Figure:
    usual = {
        "height": 260,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "colorway": LINES,
        "hovermode": "x unified",
        "showlegend": len(traces) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return Figure(title, traces, usual | layout, is_wide, large_axes, link)


def panes(shares: Sequence[float], titles: Sequence[str]) -> dict[str, Any]:
    """Returns the y axes of stacked panes that share one x axis. The panes are listed from the top."""
    tops = 1 - np.cumsum([0, *shares]) / sum(shares)
    axes = {
        f"yaxis{place + 1 if place else ''}": {
            "domain": [max(0, tops[place + 1]) + 0.02, tops[place]],
            "title": {"text": label(title), "standoff": 4},
        }
        for place, title in enumerate(titles)
    }
    return axes | {"hoversubplots": "axis"}


def trading_days(**more: Any) -> dict[str, Any]:
    """Returns an x axis that leaves no gaps for closed days."""
    return {"type": "category", "nticks": 7, "tickangle": 0, **more}
