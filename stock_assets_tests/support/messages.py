"""Matching a message by its template, so that a test fails when the template has gone and never passes by chance."""

import re
from functools import cache

from stock_assets.cli import catalogue
from stock_assets.text.messages import places_in


@cache
def _templates():
    names = [entry.id for entry in catalogue.read() if entry.id]
    return [template for name in names for template in ([name] if isinstance(name, str) else name)]


def _pattern(template):
    fixed = [place.before for place in places_in(template)]
    return ".*?".join(r"\s+".join(map(re.escape, text.split())) for text in fixed if text.strip())


@cache
def message_with(words):
    """Returns a pattern for the whole of any message whose template has these words, whatever its values are."""
    templates = [template for template in _templates() if words in template]
    assert templates, f"No template has the words {words!r}."
    return re.compile("|".join(map(_pattern, templates)), re.DOTALL)


def has_message(text, words):
    """Tells whether the text shows a message whose template has these words."""
    return bool(message_with(words).search(text))


def figures_in(message):
    """Returns the values that the message writes as numbers, in their order."""
    return [float(value.replace(",", "")) for key, value in message.values.items() if not key.endswith(":")]
