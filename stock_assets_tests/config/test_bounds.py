"""Every number that a user can give has a bound."""

import pytest

from stock_assets.config.settings import Settings
from stock_assets.config.studies import KINDS
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar


def unbounded(schema, path=""):
    if isinstance(schema, list):
        return [name for item in schema for name in unbounded(item, path)]
    if not isinstance(schema, dict):
        return []
    if schema.get("type") in ("integer", "number"):
        has_ends = [any(key.lower().endswith(end) for key in schema) for end in ("minimum", "maximum")]
        return [] if all(has_ends) else [path]
    return [name for key, value in schema.items() for name in unbounded(value, f"{path}/{key}")]


@pytest.mark.parametrize("model", [Settings, *KINDS.values()])
def test_each_number_in_the_settings_and_the_studies_has_two_ends(model):
    # A validator bounds `every`, and a sweep's values are checked as the options that they stand for.
    names = unbounded(model.model_json_schema())
    assert [name for name in names if "/every/" not in name and "/sweep/" not in name] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("backtest", "C", "--from", "0001-01-01"),
        ("backtest", "C", "--to", "9999-12-31"),
        ("backtest", "C", "--every", "9" * 20),
        ("backtest", "C", "--every", "9" * 5000),
        ("backtest", "C", "--sweep", "top=1e30"),
        ("backtest", "C", "--sweep", "hold_days=1e30"),
        ("orders", "C", "--date", "9999-12-31"),
        ("run", "--from", "0001-01-01"),
        ("report", "--date", "0001-01-01"),
        ("sql", "SELECT 1", "--as-of", "9" * 5000),
        ("impact", "9" * 30),
        ("diff", "1", "9" * 30),
    ],
)
def test_an_absurd_value_is_refused_in_a_line(bench, arguments):
    bench.import_bars(*(csv_bar(day=day) for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    result = bench.cli(*arguments)
    assert result.exit_code in (1, 2)
    assert "Error:" in result.stderr
