"""Writing a screen's hits as a watchlist (自选股) that a trading terminal imports."""

from pathlib import Path

from stock_assets.storage.files import replacing
from stock_assets.storage.results.results import SavedResult, read_table
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_TDX_EXCHANGES = {"SZ": "0", "SH": "1", "BJ": "2"}
_TDX_CODES = {"000001.SH": "999999"}


def _for_tdx(symbol: str) -> str:
    return _TDX_EXCHANGES[symbol[7:]] + _TDX_CODES.get(symbol, symbol[:6])


def require_known_ending(path: Path) -> None:
    if path.suffix.lower() not in (".ebk", ".blk", ".txt"):
        raise StockAssetsError(
            Message("{path} must end in .ebk or .blk for TDX, or in .txt for Tonghuashun.", path=path.name)
        )


def write_watchlist(store: Store, screen: SavedResult, path: Path) -> Path:
    require_known_ending(path)
    store.home.require_not_own(path)
    if screen.kind != "screen":
        raise StockAssetsError(Message("Only a screen has a watchlist, and this is a {kind}.", kind=screen.kind))
    symbols = read_table(store, screen, "hits")["symbol"].to_pylist()
    is_for_tdx = path.suffix.lower() != ".txt"
    if not is_for_tdx and screen.parameters.get("market") == "index":
        raise StockAssetsError(Message("Tonghuashun's list has no exchanges, so it would take an index for a stock."))
    if not path.absolute().parent.is_dir():
        raise StockAssetsError(Message("There is no folder {parent}.", parent=path.parent))
    # TDX's own files start with an empty line.
    lines = ["", *map(_for_tdx, symbols)] if is_for_tdx else [symbol[:6] for symbol in symbols]
    with replacing(path) as temporary:
        temporary.write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    return path
