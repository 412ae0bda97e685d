from stock_assets.analyzer.panel.loaders import LOADERS
from stock_assets.datasets import dataset_named, origins


def test_every_origin_has_a_loader():
    assert set(LOADERS) == set(origins.ALL)


def test_the_stored_factors_follow_the_tables_of_the_origins_that_they_may_read():
    upstream = dataset_named("factors").upstream
    assert "margin" in upstream
    assert "stock_list" in upstream
    assert "l2_sign" not in upstream
    assert "model_choice" not in upstream
