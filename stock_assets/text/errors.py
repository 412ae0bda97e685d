"""The error and the warning that carry a message meant for the user."""

import warnings

from stock_assets.text.messages import english


class StockAssetsError(Exception):
    """Something the user can act on. The message names the cause."""


class StockAssetsWarning(UserWarning):
    """The rows are returned, but may mislead. The message says how."""


def warn(messages: list[str], depth: int = 3) -> None:
    """`depth` counts the frames up to the user's own line."""
    for message in messages:
        warnings.warn(english(message), StockAssetsWarning, stacklevel=depth)
