"""Running an extension's code, so that a fault in it is reported with its place."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_OURS = Path(__file__).parents[1]
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


@contextmanager
def running(what: str) -> Iterator[None]:
    """Turns any exception into one of ours, which says that `what` failed and at which line.

    That includes `SystemExit`, which would end the command in silence.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = (
            str(error)
            if isinstance(error, StockAssetsError)
            else Message("{name}: {error}", name=type(error).__name__, error=error)
        )
        raise StockAssetsError(
            Message("{what} failed{place}: {reason}", what=what, place=_place(error), reason=reason)
        ) from error


def _place(error: BaseException) -> str:
    """Prefers the last line of the user's own files to one inside a library."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    user_frames = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, (_OURS, *_LIBRARIES)))]
    return (
        Message(" at line {line} of {filename}", line=user_frames[-1].lineno, filename=user_frames[-1].filename)
        if user_frames
        else ""
    )
