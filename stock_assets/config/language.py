"""The language of a command's messages and of the files that it writes."""

import json
import locale
import os
from contextlib import suppress

from stock_assets.config.home import Home
from stock_assets.text.language import CHINESE, ENGLISH, language_of


def chosen_language(home: Home) -> str:
    """Follows `language` in config.json, or else the locale. A message about a broken config.json needs it too."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        chosen = json.loads(home.config.read_bytes()).get("language")
        if chosen in (CHINESE, ENGLISH):
            return str(chosen)
    named = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), None)
    return language_of(named or locale.setlocale(locale.LC_CTYPE))
