"""The minute bars that saved backtests lacked."""

from collections.abc import Iterable

import pyarrow as pa

from stock_assets.config.settings import Settings
from stock_assets.storage.results.results import SavedResult, load, of_kinds, read_table
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_TABLE = "lacking_minutes"
_NOTHING = pa.table({"symbol": pa.array([], pa.string()), "trade_date": pa.array([], pa.date32())})


def lacked_by(store: Store, results: Iterable[SavedResult]) -> pa.Table:
    return pa.concat_tables([_NOTHING, *(read_table(store, saved, _TABLE) for saved in results)])


def result_to_serve(store: Store, identity: str | None) -> SavedResult:
    """With no id, it returns the newest backtest that acts within the session."""
    candidates = [load(store, identity.strip())] if identity else of_kinds(store, "backtest")
    for saved in candidates:
        if _TABLE in saved.tables:
            return saved
    raise StockAssetsError(
        Message("Only the backtest of a script, or one with `--at`, can lack minute bars. Run one first.")
    )


def of_named_strategies(store: Store, settings: Settings) -> list[SavedResult]:
    """Returns each named strategy's newest backtest, if that acts within the session."""
    newest = {saved.name: saved for saved in reversed(of_kinds(store, "backtest")) if saved.name in settings.strategies}
    return [saved for saved in newest.values() if _TABLE in saved.tables]
