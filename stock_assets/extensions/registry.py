"""The extensions that are in force in this process. They are those of the home that was opened last."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from stock_assets.extensions.declarations import OWN_PREFIXES, Extension
from stock_assets.text.messages import Message


@dataclass(frozen=True, eq=False)
class LoadedExtension:
    name: str
    # This is a hash of its file, so it changes with each edit.
    digest: str
    declared: Extension
    # A home's signals come in as one more extension, which has only these.
    signals: tuple[str, ...] = ()
    # This says why it is broken. It then declares nothing.
    fault: str = ""

    @property
    def notice(self) -> str:
        fault = self.fault.removesuffix(".")
        return Message(
            "{fault}. Until that is mended, the tables, sources, rules and fields of {name} are left out.",
            fault=fault,
            name=self.name,
        )


Extensions = tuple[LoadedExtension, ...]
_active: Extensions = ()


def active_extensions() -> Extensions:
    return _active


def broken_extensions() -> Extensions:
    return tuple(extension for extension in _active if extension.fault)


@cache
def broken(name: str, fault: str) -> LoadedExtension:
    return LoadedExtension(name, fault, Extension(), fault=fault)


def unknown_among(names: Iterable[str], known: Collection[str]) -> set[str]:
    """Returns the names that are not known, less those that a broken extension might have declared."""
    unknown = {name for name in names if name not in known}
    if broken_extensions():
        return {name for name in unknown if not name.lower().startswith(OWN_PREFIXES)}
    return unknown


@cache
def of_signals(*names: str) -> Extensions:
    return (LoadedExtension("signals", " ".join(names), Extension(), names),) if names else ()


def activate(extensions: Extensions) -> None:
    global _active
    _active = extensions
