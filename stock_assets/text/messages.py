"""A message is a template and its values. It is put into a language only where it is shown.

It is also its own English text, so it can be logged, compared and stored like any other. An f-string or `str.join`
would leave only that text, so build a message from others with `Message`, `joined` or `+`.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from string import Formatter
from typing import Any, NamedTuple, Self

from stock_assets.text.language import CHINESE, ENGLISH, plural_translation_of, translation_of

NAMED_AT_MOST = 10
_CHINESE_SEPARATORS = {", ": "、", "; ": "；", ": ": "：", ". ": "。", " and ": " 和 ", " or ": " 或 "}
_FORMATTER = Formatter()


class Place(NamedTuple):
    """A place in a template, such as `{rows:,}`, with the fixed text before it."""

    before: str
    name: str | None
    conversion: str | None
    format: str

    @property
    def key(self) -> str:
        return f"{self.name}!{self.conversion or ''}:{self.format}"


@lru_cache(maxsize=4096)
def places_in(template: str) -> tuple[Place, ...]:
    parts = _FORMATTER.parse(template)
    return tuple(Place(before, name, conversion, spec or "") for before, name, spec, conversion in parts)


class Message(str):
    """`Message("{name} is held.", name=name)`. A value that is itself a message is translated too, and no other is."""

    template: str
    # Each value is kept as it is written, under its place's key.
    values: Mapping[str, str]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        written = {}
        if values:
            places = [place for place in places_in(template) if place.name is not None]
            written = {place.key: _written(values[place.name or "0"], place) for place in places}
        return cls.of(template, written)

    @classmethod
    def of(cls, template: str, written: Mapping[str, str]) -> Self:
        message = str.__new__(cls, _filled(template, written))
        message.template = english(template)
        message.values = written
        return message

    def format(self, *numbered: Any, **named: Any) -> "Message":
        """Fills in a template that was declared without its values."""
        return Message(self.template, **{str(number): value for number, value in enumerate(numbered)}, **named)

    def in_language(self, language: str) -> str:
        values = {key: translated(value, language) for key, value in self.values.items()}
        return _filled(translation_of(self.template, language), values)

    def __str__(self) -> str:
        # So `str(error)` is still the message that the error was raised with.
        return self

    def __add__(self, other: str) -> str:
        return joined("", [self, other]) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return joined("", [other, self]) if isinstance(other, str) else NotImplemented

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Joined(Message):
    separator: str
    parts: list[str]

    def in_language(self, language: str) -> str:
        parts = [translated(part, language) for part in self.parts]
        if language != CHINESE:
            return self.separator.join(parts)
        if self.separator == " " and all(part.endswith("。") for part in parts[:-1]):
            return "".join(parts)
        return _CHINESE_SEPARATORS.get(self.separator, self.separator).join(parts)


def joined(separator: str, parts: Iterable[str]) -> Message:
    parts = list(parts)
    message = Joined.of(separator.join(parts), {})
    message.separator = separator
    message.parts = parts
    return message


class Counted(Message):
    plural: str
    number: int

    def in_language(self, language: str) -> str:
        return _filled(plural_translation_of(self.template, self.plural, self.number, language), self.values)


def counted(singular: str, plural: str, count: int) -> Message:
    """`counted("{count:,} row", "{count:,} rows", 2)`."""
    chosen = Message(singular if count == 1 else plural, count=count)
    message = Counted.of(chosen.template, chosen.values)
    message.template = singular
    message.plural = plural
    message.number = int(count)
    return message


def count_rows(count: int) -> Message:
    return counted("{count:,} row", "{count:,} rows", count)


def name_some(names: list[str]) -> str:
    first = joined(", ", names[:NAMED_AT_MOST])
    more = len(names) - NAMED_AT_MOST
    return Message("{names} and {more:,} more", names=first, more=more) if more > 0 else first


def translated(text: str, language: str) -> str:
    """Plain text, such as a vendor's words or a message that an earlier release stored, stays as it is."""
    if language == ENGLISH or not isinstance(text, Message):
        return text
    return text.in_language(language)


def english(text: str) -> str:
    """Returns plain text, for a library or a user's program that takes no subclass of `str`."""
    return str.__str__(text)


def _written(value: Any, place: Place) -> str:
    if isinstance(value, BaseException):
        value = str(value)
    if isinstance(value, Message) and not place.conversion and not place.format:
        return value
    return english(format(_FORMATTER.convert_field(value, place.conversion), place.format))


def _filled(template: str, written: Mapping[str, str]) -> str:
    if not written:
        return template
    return "".join(_pieces(template, written))


def _pieces(template: str, written: Mapping[str, str]) -> Iterator[str]:
    for place in places_in(template):
        yield place.before
        if place.name is not None:
            yield written[place.key]
