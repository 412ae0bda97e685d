"""The page of a ranked set of factors."""

import pyarrow as pa

from stock_assets.reports.figures import NEUTRAL, bars, figure, label, listed, tones
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

_SHOWN_FACTORS = 40


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    leading = tables["ranking"].slice(0, _SHOWN_FACTORS)
    means = listed(leading["ic_mean"])
    discoveries = listed(leading["is_discovery"])
    colours = [tone if is_found else NEUTRAL for tone, is_found in zip(tones(means), discoveries, strict=True)]
    trace = bars("IC", list(map(label, listed(leading["factor"]))), means, colours)
    title = Message("Mean rank IC of the leading factors. A grey one may be luck")
    page.figures = [figure(title, trace, is_wide=True, xaxis={"type": "category", "automargin": True})]
    page.tables = {Message("Ranking"): tables["ranking"]} | (
        {Message("Left out"): tables["left_out"]} if tables["left_out"] else {}
    )
