"""The lots and the fees of orders that are made up outside the trading step."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from stock_assets.analyzer.trading.kernels.settling import expected_fees
from stock_assets.analyzer.trading.simulation import broker_of
from stock_assets.analyzer.trading.tape import of_one_type, terms_by_board
from stock_assets.config.studies import Strategy
from stock_assets.market.rulebook import Rulebook, trading_board


def terms_of(rulebook: Rulebook, study: Strategy, symbols: Sequence[str], days: Sequence[date]) -> np.ndarray:
    """Returns the exchange's terms for each security on its own day."""
    distinct, places = np.unique(np.array(days, "M8[D]"), return_inverse=True)
    return of_one_type(terms_by_board(rulebook, study, distinct)[places, list(map(trading_board, symbols))])


def terms_by_symbol(rulebook: Rulebook, study: Strategy, symbols: Sequence[str], day: date) -> dict[str, np.ndarray]:
    if not symbols:
        return {}
    return dict(zip(symbols, terms_of(rulebook, study, symbols, [day] * len(symbols)), strict=True))


def fees_of(study: Strategy, terms: np.ndarray, shares: Sequence[float], prices: Sequence[float]) -> np.ndarray:
    """A sale has negative shares."""
    return np.asarray(expected_fees(np.array(shares, float), np.array(prices, float), broker_of(study), terms.copy()))
