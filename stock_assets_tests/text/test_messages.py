import ast
import re
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stock_assets
from stock_assets.cli import catalogue
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, counted, joined, places_in, translated
from stock_assets.text.templates import read_templates, templates_of, with_templates

SHOWN = ("StockAssetsError", "Refused", "NotUnderstood", "Misuse", "FetchError", "Caution", "say", "tell")
ENTRIES = [entry for entry in catalogue.read() if entry.id]
SINGULARS = [entry.id for entry in ENTRIES if not entry.pluralizable]
WITH_VALUES = [template for template in SINGULARS if re.search(r"\{\w", template)]
# Each of these looks like a message, or like a part of one.
VALUES = st.sampled_from([*SINGULARS, "No. 2 out.csv", "a, b; c: d and e.", "{", "{0}", "%s"]) | st.text(max_size=8)


def keys_in(template):
    return {place.key for place in places_in(template) if place.name is not None}


def test_every_template_has_its_chinese():
    with_chinese = {entry.id for entry in ENTRIES if all(entry.string) and entry.string}
    assert catalogue.templates() == with_chinese, "Run `make messages`, fill in messages.po, and run it again."


def test_the_compiled_catalogue_is_current():
    assert catalogue.COMPILED_FILE.read_bytes() == catalogue.compiled(catalogue.read()), "Run `make messages`."


def test_a_translation_has_every_value_and_every_command():
    for entry in ENTRIES:
        english, chinese = (entry.id[0], entry.string[0]) if entry.pluralizable else (entry.id, entry.string)
        if re.search(r"\{[\w}]", english):
            assert keys_in(chinese) == keys_in(english), english
        assert all(command in chinese for command in re.findall("`[^`]*`", english)), english


@given(st.sampled_from(WITH_VALUES), st.data())
def test_no_value_changes_in_translation_or_in_storage(template, data):
    values = {key: data.draw(VALUES) for key in sorted(keys_in(template))}
    message = Message.of(template, values)
    chinese = translated(message, "zh")
    assert all(value in chinese for value in values.values())

    stored = with_templates(str.__str__(message), read_templates(templates_of([message])))
    assert translated(stored, "zh") == chinese
    assert translated(stored, "en") == message


def test_a_message_within_another_is_translated_and_plain_text_is_not():
    error = StockAssetsError(Message("it must be a list"))
    assert translated(Message("{place}: {problem}", place="it must be a list", problem=error), "zh") == (
        "it must be a list：须为列表"
    )
    assert translated(joined("; ", [str(error), "a vendor's words"]), "zh") == "须为列表；a vendor's words"


@pytest.mark.parametrize(("count", "english", "chinese"), [(1, "1 row", "1 行"), (1200, "1,200 rows", "1,200 行")])
def test_plurals(count, english, chinese):
    message = counted("{count:,} row", "{count:,} rows", count)
    assert message == english
    assert translated(read_templates(templates_of(message))[english], "zh") == chinese


def test_a_stored_message_whose_wording_has_changed_keeps_its_own_words():
    stored = templates_of(Message("An earlier wording, of {day}.", day=date(2026, 8, 21)))
    (message,) = read_templates(stored).values()
    assert translated(message, "zh") == "An earlier wording, of 2026-08-21."


def test_no_error_is_raised_with_plain_text():
    """Dagster's UI is in English only."""
    plain = []
    for path in Path(stock_assets.__file__).parent.rglob("*.py"):
        if path.parent.name in ("orchestrator", "demo"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_ours = isinstance(node, ast.Call) and ast.unparse(node.func) in SHOWN
            if is_ours and node.args and isinstance(node.args[0], ast.Constant | ast.JoinedStr):
                plain.append(f"{path.name}:{node.lineno} {ast.unparse(node.args[0])}")
    assert plain == []
