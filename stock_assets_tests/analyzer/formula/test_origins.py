from stock_assets.analyzer.formula import origins
from stock_assets.analyzer.formula.fields import FIELDS, OF_A_TEXT
from stock_assets.analyzer.panel.loaders import LOADERS
from stock_assets.datasets import dataset_named, stored_behind


def test_every_origin_has_a_loader():
    assert set(LOADERS) == {origin for origin in vars(origins).values() if isinstance(origin, origins.Origin)}


def test_the_stored_factors_follow_every_table_that_a_users_factor_can_read():
    factors = dataset_named("factors")
    # The lists reach them through `price_limits`, and no stored factor may read MODEL_CHOICE.
    upstream = [*factors.upstream, *dataset_named("price_limits").upstream, "model_choice"]
    followed = {*upstream, *(dataset.name for dataset in stored_behind(upstream))}
    fields = [field for field in (*FIELDS.values(), *OF_A_TEXT.values()) if not field.is_for_studies]
    assert {table for field in fields for table in field.tables} <= followed
