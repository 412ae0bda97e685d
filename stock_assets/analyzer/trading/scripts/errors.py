"""The errors that end a script's run, whatever the script catches."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches

from stock_assets.text.messages import Message

_raised: list["Stop"] = []


class Stop(BaseException):
    """Scripts wrap calls in a bare `except`, and would go on without an answer. So it is also noted for later."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.frames = traceback.extract_stack()
        _raised.append(self)


def raise_if_stopped() -> None:
    if _raised:
        first = _raised[0]
        _raised.clear()
        raise first


def from_the_future(what: str) -> Stop:
    return Stop(Message("It asks for {what}, which is not known yet. Use `context.previous_date`.", what=what))


def not_offered(name: str, offered: Iterable[str] = ()) -> str:
    nearest = get_close_matches(name, list(offered), 1, 0.5)
    if nearest:
        return Message("`{name}` is not offered here. The nearest is `{nearest}`.", name=name, nearest=nearest[0])
    return Message("`{name}` is not offered here.", name=name)
