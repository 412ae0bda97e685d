"""The page of a trained model."""

import numpy as np
import pyarrow as pa

from stock_assets.reports.figures import LINES, bars, figure, label, line, listed
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

_SHOWN_FEATURES = 20


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    ic = tables["ic"]
    folds = tables["folds"]
    leading = tables["importance"].slice(0, _SHOWN_FEATURES)
    page.figures = [
        figure(
            Message("Rank IC out of sample, summed over the days"), line("IC", ic["trade_date"], np.cumsum(ic["ic"]))
        ),
        figure(
            Message("Mean IC by fold"),
            bars("IC", folds["test_from"], listed(folds["ic_mean"])),
            xaxis={"type": "category"},
        ),
        figure(
            Message("The most important features, in percent"),
            bars("importance_pct", list(map(label, listed(leading["feature"]))), leading["importance_pct"], LINES[0]),
            is_wide=True,
            xaxis={"type": "category", "automargin": True},
        ),
    ]
    page.tables = {Message("Folds"): folds, Message("Importance"): tables["importance"]}
