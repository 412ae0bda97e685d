import json

from stock_assets.text.language import language_of
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar
from stock_assets_tests.support.messages import has_message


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


def test_help_and_validation_errors_are_in_chinese(bench, monkeypatch):
    monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    assert "持有多少只。默认为 50。" in bench.cli("backtest", "--help").stdout
    assert "top：不得小于 1。" in bench.cli("backtest", "C", "--top", 0).stderr


def test_a_path_that_looks_like_sentences_is_left_alone(bench):
    bench.configure(language="zh")
    path = bench.folder / "No. 2 out.csv"
    assert str(path) in bench.cli("sql", "SELECT 1", "--output", path).stderr


def test_a_saved_caution_is_translated_when_it_is_read_again(bench):
    bench.import_bars(csv_bar(day=WEEK[0]))
    bench.refresh(*FOR_STUDIES)
    saved = bench.connect().screen("C > 0")
    bench.configure(language="zh")
    shown = bench.cli("results", saved.id).stderr
    assert has_message(saved.cautions[0], "The newest bars")
    assert "最新" in shown
    assert not has_message(shown, "The newest bars")
