from dataclasses import replace

from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.datasets.finance import (
    DATE_BASIS,
    DETAIL_FLOWS,
    DETAILS,
    FIGURES,
    FURTHER,
    FURTHER_FLOWS,
    HEADLINE_FLOWS,
    HEADLINES,
    IS_LAST_RESTATED,
    KEEPS_VERSIONS,
    NEVER_FALLING,
    REPORT_DATE,
    VISIBLE_DATE,
)
from stock_assets.text.bundled import sql_text

_QUARTER = "round({since_quarter_before}, 2) AS {name}_q"
_YEAR = "round(own.{name} + if(month(report_date) = 12, 0, {rest_of_last_year}), 2) AS {name}_ttm"


def _difference(name: str, later: str, earlier: str) -> str:
    """What cannot be negative has fallen within a year only if one of the two reports was restated, or is wrong."""
    difference = f"{later} - {earlier}"
    return f"if({difference} >= 0, {difference}, NULL)" if name in NEVER_FALLING else difference


def _columns(figures: tuple[Column, ...], flows: tuple[Column, ...]) -> dict[Column, str]:
    """Returns the figures, and the quarters and trailing years of the flows among them, each with its SQL."""
    columns = {figure: f"own.{figure.name}" for figure in figures}
    for ending, period, form in (("q", "single quarter", _QUARTER), ("ttm", "trailing twelve months", _YEAR)):
        for flow in flows:
            of_period = replace(flow, name=f"{flow.name}_{ending}", description=f"`{flow.name}` of the {period}")
            name = flow.name
            quarter_before = f"if(month(report_date) = 3, 0, quarter_before.{name})"
            columns[of_period] = form.format(
                name=name,
                since_quarter_before=_difference(name, f"own.{name}", quarter_before),
                rest_of_last_year=_difference(name, f"last_year.{name}", f"year_before.{name}"),
            )
    return columns


_COLUMNS = _columns(HEADLINES, HEADLINE_FLOWS) | _columns(FURTHER, FURTHER_FLOWS) | _columns(DETAILS, DETAIL_FLOWS)

DATASET = Dataset(
    name="finance_pit",
    title="Reports as they were known",
    description="Each report as it was known from day to day. As of a day, filter on `day BETWEEN visible_date AND "
    "until_date`. A quarter or a trailing year is null while a report that it needs is not visible, and "
    "where it would make revenue or costs negative.",
    columns=(
        SYMBOL,
        REPORT_DATE,
        VISIBLE_DATE,
        Column("until_date", "DATE", "The last day before it, or a report that it draws on, changed. Or 9999-12-31"),
        replace(DATE_BASIS, description="As in `finance`, for the report's own newest figures"),
        *_COLUMNS,
    ),
    key=("symbol", "report_date", "visible_date"),
    layer="view",
    history="records",
    inputs=("finance",),
    query=sql_text("views/finance_pit").format(
        newest=", ".join(
            f"nullif(last_value(coalesce({c.name}, unknown) IGNORE NULLS) OVER in_order, 'NaN') AS {c.name}"
            for c in FIGURES
        ),
        figures=", ".join(_COLUMNS.values()),
        versioned=KEEPS_VERSIONS,
        is_last_restated=IS_LAST_RESTATED,
        any_figure=f"coalesce({', '.join(c.name for c in FIGURES)})",
    ),
)
