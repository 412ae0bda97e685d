import json
import re
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.text.language import catalogue, language_of, translated
from stock_assets_tests.support.bench import csv_bar
from stock_assets_tests.support.messages import lacking


def test_every_message_has_its_chinese():
    assert lacking() == {}, "Add these to stock_assets/text/zh.json"


def test_a_translation_keeps_every_value_and_every_command():
    for english, chinese in catalogue().items():
        count = english.count("{}")
        if count:
            places = [name for _, name, _, _ in Formatter().parse(chinese) if name is not None]
            assert sorted(places) in ([""] * count, list(map(str, range(count)))), english
        plain = re.sub(r"\{\d\}", "{}", chinese)
        assert all(command in plain for command in re.findall("`[^`]*`", english)), english


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        (
            "kline is held on 2026-08-21: 3 of 20 rows were rejected, over the limit of 5% (units).",
            "kline 在 2026-08-21 被暂扣：20 行中有 3 行被拒收，超过了 5% 的上限（units）。",
        ),
        ("`stocks` is not known. Did you mean `held`?", "无法识别 `stocks`。是不是想写 `held`？"),
        ("A vendor's own words on some day", "A vendor's own words on some day"),
    ],
)
def test_values_are_put_in_chinese_order_and_names_are_left_alone(english, chinese):
    assert translated(english, "zh") == chinese
    assert translated(english, "en") == english


@given(st.lists(st.sampled_from([*catalogue(), "{", "}", "{0}", "\n", ". ", "`"]) | st.text(max_size=5), max_size=6))
def test_no_number_is_lost_from_any_text(parts):
    assert "8675309" in translated("".join(parts).replace("{}", "x") + " 8675309", "zh")


def test_locales():
    chinese = ("zh-CN,zh;q=0.9,en;q=0.8", "zh_TW.UTF-8", "Chinese (Simplified)_China.936")
    assert {language_of(each) for each in chinese} == {"zh"}
    assert {language_of(each) for each in ("en-US,zh;q=0.5", "C", "de_DE", None)} == {"en"}


def test_the_commands_follow_the_locale_or_the_setting_and_their_rows_do_not(bench, monkeypatch):
    bench.import_bars(csv_bar())
    english = bench.cli("status", "--format", "json").stdout
    monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    assert "没有 CLOS 这个函数" in bench.cli("screen", "CLOS(1) > 1").stderr
    assert json.loads(bench.cli("status", "--format", "json").stdout) == json.loads(english)
    bench.configure(language="en")
    assert "There is no function CLOS" in bench.cli("screen", "CLOS(1) > 1").stderr
