"""The error and the warning that carry a message meant for the user."""


class StockAssetsError(Exception):
    """Something the user can act on. The message names the cause."""


class StockAssetsWarning(UserWarning):
    """The rows are returned, but may mislead. The message says how."""
