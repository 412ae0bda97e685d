"""Saying in one line why a file could not be read or written, and what to do about it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

FULL_DISK = Message("The disk is full. What was stored before is safe. Make room, and run it again.")
READ_ONLY = Message("The home is read-only. It can be queried, but not changed.")
# DuckDB and Arrow pass the system's error on only as text.
_FULL_TEXTS = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "not enough space on the disk")
# The store's own queries raise their errors through DuckDB, which puts this before them.
_OUR_PREFIX = "Invalid Input Error: "


def explanation(error: BaseException) -> str | None:
    """Explains an error that the disk, a damaged file or a lack of memory is behind. Others get None."""
    chain = causes(error)
    codes = {cause.sqlite_errorname for cause in chain if hasattr(cause, "sqlite_errorname")}
    if codes & {"SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"} or any(t in str(cause) for cause in chain for t in _FULL_TEXTS):
        return FULL_DISK
    if "SQLITE_READONLY" in codes:
        return READ_ONLY
    for cause in chain:
        library = type(cause).__module__
        text = str(cause).strip().partition("\n")[0]
        if isinstance(cause, MemoryError) or type(cause).__name__ == "OutOfMemoryException":
            return Message("There is not enough memory. Ask for fewer days, stocks or columns, or see `memory_mb`.")
        if "duckdb" in library and "`stock-assets " in text:
            return text.removeprefix(_OUR_PREFIX)
        if "duckdb" in library or "pyarrow" in library:
            return Message(
                "The store could not be read or written: {text}. If a file is damaged, `stock-assets verify --repair` "
                "finds and mends it.",
                text=text.removesuffix("."),
            )
    return None


@contextmanager
def store_errors() -> Iterator[None]:
    """Turns the errors that have an explanation into ours."""
    try:
        yield
    except StockAssetsError:
        raise
    except Exception as error:
        line = explanation(error)
        if line:
            raise StockAssetsError(line) from error
        raise


def causes(error: BaseException | None) -> list[BaseException]:
    """Returns the error, and those that led to it."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
