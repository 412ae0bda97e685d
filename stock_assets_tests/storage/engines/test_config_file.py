import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from stock_assets.config.studies import Screen
from stock_assets.research.naming import name_study
from stock_assets.storage.engines.json import editing_config


def test_studies_that_are_named_at_once_are_all_saved(bench):
    opened = bench.opened
    names = [f"idea_{number}" for number in range(20)]
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda name: name_study(opened.store, opened.settings, Screen(formula="C > 1"), name), names))
    assert set(bench.opened.settings.screens) == set(names)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_linked_file_stays_linked_and_keeps_its_permissions(tmp_path, link):
    shared = tmp_path / "shared.json"
    own = tmp_path / "config.json"
    shared.write_text('{"language": "zh", "a_long_key_that_goes": 1}')
    shared.chmod(0o640)
    getattr(own, link)(shared)
    with editing_config(own) as values:
        del values["a_long_key_that_goes"]
    assert json.loads(shared.read_text()) == {"language": "zh"}
    assert own.samefile(shared)
    assert shared.stat().st_mode & 0o777 == 0o640
