"""Alpha101 and GTJA's 191 as they are printed, on real bars, against plain pandas."""

import numpy as np
import pandas as pd
import pytest

from stock_assets import StockAssetsError
from stock_assets.analyzer.formula.library import Library
from stock_assets.collector.files.formulas import formulas_in
from stock_assets_tests.support.formulas import evaluate
from stock_assets_tests.support.papers import in_pandas

DAYS = 400
STOCKS = 48
_RECORD = np.dtype(
    {
        "names": ["day", "open", "high", "low", "close", "amount", "volume", "spare"],
        "formats": [*["<u4"] * 5, "<f4", "<u4", "<u4"],
    }
)
REFUSED = {
    2: "bracket closes nothing",
    **dict.fromkeys((10, 54, 127, 181), "Is one missing, or a bracket out of place"),
    30: "Fama-French",
    143: "own earlier value",
    **dict.fromkeys((165, 183), "SUMAC has no window"),
    166: "An operator or a closing bracket is missing",
    180: "bracket is not closed",
}


def printed(real_data, paper):
    file = real_data / "printed_formulas" / ("gtja191.tsv" if paper == "gtja" else "alpha101.tsv")
    return {int(name.rpartition("_")[2]): text for name, text in formulas_in(f"@{paper} {file}").items()}


@pytest.fixture(scope="module")
def frames(real_data):
    """The stocks traded on every day. Their industries and share counts are made up, and one stands for the index."""
    files = sorted((real_data / "tdx_vipdoc_2023").rglob("sh600*.day"))[: 4 * STOCKS]
    records = [np.fromfile(file, _RECORD)[-DAYS:] for file in files]
    records = np.stack([each for each in records if np.array_equal(each["day"], records[0]["day"])][:STOCKS], axis=1)
    found = {name: pd.DataFrame(records[name] / 100) for name in ("open", "high", "low", "close")}
    found |= {name: pd.DataFrame(records[name].astype(float)) for name in ("amount", "volume")}
    zeros = 0 * found["close"]
    found |= {name: zeros + np.arange(STOCKS) % n for name, n in (("sector", 2), ("industry", 4), ("subindustry", 8))}
    found |= {f"banchmarkindex{name}": zeros.add(found[name][0], axis=0) for name in ("open", "close")}
    shares = zeros + np.arange(1, STOCKS + 1)
    return found | {"returns": found["close"].pct_change(), "total_shares": shares, "cap": found["close"] * shares}


def ours(formula, frames, days=DAYS, **more):
    names = {"sector": "INDUSTRY", "industry": "INDUSTRY_2", "subindustry": "INDUSTRY_3"}
    fields = {
        names.get(n, n.replace("banchmarkindex", "index_").upper()): frame for n, frame in (frames | more).items()
    }
    return evaluate(formula, **{name: frame[:days].T for name, frame in fields.items()}).T


def test_all_of_alpha101_and_180_of_the_191_are_read(real_data):
    assert len([Library().node(text) for text in printed(real_data, "alpha101").values()]) == 101
    formulas = printed(real_data, "gtja")
    for number, cause in REFUSED.items():
        with pytest.raises(StockAssetsError, match=cause):
            Library().node(formulas.pop(number))
    assert len([Library().node(text) for text in formulas.values()]) == 180


def runnable(real_data, paper):
    return {n: text for n, text in printed(real_data, paper).items() if paper != "gtja" or n not in REFUSED}


@pytest.mark.slow
@pytest.mark.parametrize("paper", ["alpha101", "gtja"])
def test_the_values_are_those_of_plain_pandas(real_data, frames, paper):
    differing = {}
    for number, text in runnable(real_data, paper).items():
        found = ours(text, frames)
        expected = in_pandas(text.partition(" ")[2], frames).to_numpy()
        has_value = ~(np.isnan(found) & np.isnan(expected))
        if (paper, number) == ("gtja", 190):
            # As printed, it compares a ratio of prices with a return, and so always divides by zero.
            assert not has_value.any()
            continue
        assert has_value.sum() > 1000, number
        is_close = np.isclose(found, expected, rtol=1e-7, atol=1e-9 * np.nanmedian(np.abs(expected)) + 1e-12)
        share = 1 - is_close[has_value].mean()
        if share > 0.001:
            differing[number] = round(float(share), 4)
    assert not differing, str(differing)


@pytest.mark.slow
@pytest.mark.parametrize("paper", ["alpha101", "gtja"])
def test_none_looks_ahead(real_data, frames, paper):
    steps = np.random.default_rng(0).choice([1, 1.02, 2], (DAYS, STOCKS), p=[0.99, 0.008, 0.002])
    factor = pd.DataFrame(steps).cumprod()
    for number, text in runnable(real_data, paper).items():
        whole, early = (ours(text, frames, days, adj_factor=factor) for days in (DAYS, 330))
        assert np.array_equal(whole[:330], early, equal_nan=True), number
