"""The page of a factor test."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.reports.figures import bars, figure, line, listed
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

_FURTHER = {
    "after_costs": Message("The top quantile, after costs"),
    "by_year": Message("By year"),
    "by_size": Message("By market value, from the smallest"),
    "by_industry": Message("By industry"),
    "correlations": Message("Rank correlation with the stored factors"),
}


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    ic = tables["ic"]
    decay = tables["decay"]
    horizon = page.headlines["horizon"]
    means, daily = (tables[name].filter(pc.field("horizon") == horizon) for name in ("quantiles", "daily_quantiles"))
    groups = [daily.filter(pc.field("quantile") == quantile) for quantile in listed(means["quantile"])]
    shades = [f"hsl({150 + 210 * share:.0f}, 65%, 42%)" for share in np.linspace(0, 1, len(groups))]
    page.figures = [
        figure(
            Message("Rank IC, summed over the days"),
            *(
                line(name.replace("ic_", "T+"), ic["trade_date"], np.nancumsum(ic[name]))
                for name in ic.column_names[2:]
            ),
        ),
        figure(
            Message("Mean IC by horizon"), bars("IC", decay["horizon"], decay["ic_mean"]), xaxis={"type": "category"}
        ),
        figure(
            Message("Mean {horizon}-day return over that of all stocks, in percent, by quantile", horizon=horizon),
            bars("excess_pct", means["quantile"], means["excess_pct"]),
            xaxis={"type": "category"},
        ),
        figure(
            Message("Each quantile's daily return, summed, in percent and before costs"),
            *(
                line(f"Q{place}", rows["trade_date"], np.cumsum(rows["return_pct"]) / horizon, shade)
                for place, (rows, shade) in enumerate(zip(groups, shades, strict=True), 1)
            ),
        ),
    ]
    page.tables = {Message("Decay"): decay, Message("Quantiles, from the lowest"): tables["quantiles"]}
    # An older result lacks these, and so does a home with no industries, share counts or stored factors.
    page.tables |= {title: tables[name] for name, title in _FURTHER.items() if tables.get(name)}
