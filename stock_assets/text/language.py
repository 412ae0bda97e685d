"""The languages, and the catalogue of translations. `make messages` brings that up to date with the code."""

import gettext
import re
from functools import cache
from pathlib import Path

ENGLISH = "en"
CHINESE = "zh"
DOMAIN = "messages"
LOCALES = Path(__file__).with_name("locales")


def language_of(locale: str | None) -> str:
    """Reads a browser's Accept-Language, or a system's locale such as zh_CN.UTF-8 or Chinese (Simplified)_China."""
    known = re.search(r"\b(zh|chinese|en)", (locale or "").lower())
    return CHINESE if known and known[1] != "en" else ENGLISH


def translation_of(template: str, language: str) -> str:
    """Returns the template itself if the catalogue lacks it."""
    # gettext keeps a catalogue's own header under the empty text.
    return _catalogue(language).gettext(template) if template else ""


def plural_translation_of(singular: str, plural: str, count: int, language: str) -> str:
    return _catalogue(language).ngettext(singular, plural, count)


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALES, [language], fallback=language == ENGLISH)
