"""The error that carries a message meant for the user."""


class StockAssetsError(Exception):
    """Something the user can act on. The message names the cause."""
