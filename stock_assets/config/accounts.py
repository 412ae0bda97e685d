"""The settings of a real account."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from stock_assets.config.sections import Section
from stock_assets.datasets.accounts import ENTRY_KINDS
from stock_assets.text.messages import Message

StatementColumn = Literal[
    "date",
    "time",
    "business",
    "code",
    "name",
    "quantity",
    "price",
    "amount",
    "cash",
    "fees",
    "stamp_duty",
    "cash_balance",
    "share_balance",
]


def _kind(name: str) -> str:
    if name not in ENTRY_KINDS:
        raise ValueError(Message("it must be {expected}", expected=", ".join(ENTRY_KINDS)))
    return name


class AccountSettings(Section):
    # These share the account, each with its own `cash`. Holdings that none of them ordered are left alone.
    strategies: list[str] = Field(default=[], max_length=50)
    # `up` imports each file that is saved here.
    folder: Path | None = None
    # These are for a statement that is not understood: its header for a column, and the kind for a word of its own.
    columns: dict[StatementColumn, str] = {}
    kinds: dict[str, Annotated[str, AfterValidator(_kind)]] = Field(default={}, max_length=500)
