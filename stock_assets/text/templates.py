"""Keeping messages' templates beside their English text, where that is stored or sent as JSON."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from stock_assets.text.messages import Counted, Joined, Message, counted, joined

Templates = Mapping[str, Message]


def messages_in(content: Any) -> Iterator[Message]:
    if isinstance(content, Message):
        yield content
    elif isinstance(content, dict):
        yield from messages_in(list(content.values()))
    elif isinstance(content, list | tuple):
        for item in content:
            yield from messages_in(item)


def templates_of(content: Any) -> str | None:
    """Returns JSON from which the messages among some lists and dicts can be made again, or None if there are none."""
    messages = templates_in(content)
    return json.dumps(list(map(_as_json, messages)), ensure_ascii=False) if messages else None


def read_templates(stored: str | None) -> Templates:
    """Returns each message under its English text."""
    messages = map(_from_json, json.loads(stored)) if stored else ()
    return {message: message for message in messages}


def with_templates(content: Any, templates: Templates) -> Any:
    """Returns the content with each message in place of its English text."""
    if not templates:
        return content
    if isinstance(content, str):
        return templates.get(content, content)
    if isinstance(content, dict):
        return {key: with_templates(value, templates) for key, value in content.items()}
    if isinstance(content, list):
        return [with_templates(item, templates) for item in content]
    return content


def _as_json(text: str) -> Any:
    if isinstance(text, Joined):
        return {"separator": text.separator, "parts": list(map(_as_json, text.parts))}
    if isinstance(text, Counted):
        return {"singular": text.template, "plural": text.plural, "count": text.number}
    if isinstance(text, Message):
        return {"template": text.template, "values": {key: _as_json(value) for key, value in text.values.items()}}
    return text


def _from_json(stored: Any) -> Any:
    if isinstance(stored, str):
        return stored
    if "plural" in stored:
        return counted(**stored)
    if "parts" in stored:
        return joined(stored["separator"], map(_from_json, stored["parts"]))
    return Message.of(stored["template"], {key: _from_json(value) for key, value in stored["values"].items()})


def templates_in(content: Any) -> dict[str, Message]:
    """Returns the messages among some rows, for a table of them, which keeps only their English text."""
    return {message: message for message in messages_in(content)}
