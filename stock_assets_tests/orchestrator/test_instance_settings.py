import pytest
import yaml

from stock_assets import StockAssetsError
from stock_assets.orchestrator.instance_settings import upgrade_settings


def test_an_upgrade_changes_the_defaults_and_keeps_the_users_edits(tmp_path):
    shipped = tmp_path / "shipped.yaml"
    own = tmp_path / "dagster.yaml"
    shipped.write_text("# Why.\nqueue: {runs: 4, retries: 3, gone: 1}\nremoved_by_the_user: 1\n")
    upgrade_settings(tmp_path, shipped)
    assert own.read_text() == shipped.read_text()
    edited = "# Mine.\nqueue: {runs: 8, retries: 3, gone: 1}\nmine: 名\n"
    own.write_text(edited, encoding="utf-8")
    upgrade_settings(tmp_path, shipped)
    assert own.read_text(encoding="utf-8") == edited
    shipped.write_text("queue: {runs: 5, retries: 2, new: 1}\nremoved_by_the_user: 1\n")
    upgrade_settings(tmp_path, shipped)
    assert yaml.safe_load(own.read_bytes()) == {"queue": {"runs": 8, "retries": 2, "new": 1}, "mine": "名"}
    assert (tmp_path / "dagster.yaml.bak").read_text(encoding="utf-8") == edited


def test_a_home_with_no_record_of_its_defaults_gains_only_new_keys(tmp_path):
    own = tmp_path / "dagster.yaml"
    own.write_text("concurrency: {runs: {max_concurrent_runs: 2}}")
    upgrade_settings(tmp_path)
    settings = yaml.safe_load(own.read_bytes())
    assert settings["concurrency"]["runs"]["max_concurrent_runs"] == 2
    assert settings["retention"]["schedule"]


def test_a_broken_file_is_named_and_left_alone(tmp_path):
    own = tmp_path / "dagster.yaml"
    own.write_text("a: [")
    with pytest.raises(StockAssetsError, match=r"dagster\.yaml is not valid YAML"):
        upgrade_settings(tmp_path)
    assert own.read_text() == "a: ["
