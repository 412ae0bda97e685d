"""The five example strategies on real bars: the members of the CSI 300, some small stocks, funds and convertibles."""

import json
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support.bench import FOR_STUDIES, Bench
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.trading import reconcile

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]
EXAMPLES = json.loads(files("stock_assets.examples").joinpath("strategies.json").read_bytes())["strategies"]
# The corporate actions end in November 2021, and the index's weights skip October.
SPAN = {"start": "2020-07-01", "end": "2021-09-30"}


@pytest.fixture(scope="module")
def home(real_data, tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("strategies"))
    weights = pd.read_csv(real_data / "index_members/index_weight.csv")
    bonds = pd.read_csv(real_data / "funds_bonds/tushare_cb/cb_basic_info.csv")
    wanted = {
        *weights[weights.datetime.astype(str).between("2020", "2022")].con_code,
        *bonds[bonds.list_date.between("2019", "2020-07")].stk_cd,
    }
    wanted |= {f"00{number}.SZ" for number in range(2700, 2800)}
    stocks = [
        path
        for path in real_data.glob("tdx_vipdoc_2023/*/*/lday/*")
        if f"{path.stem[2:]}.{path.stem[:2].upper()}" in wanted
    ]
    others = (
        "funds_bonds/vipdoc",
        "funds_bonds/tushare_cb",
        "tdx_gbbq/2021/gbbq",
        "shenwan",
        "index_members/index_weight.csv",
    )
    lists = ("reference/baostock_2023", "reference/index/000300.SH.csv", "reference/tdx/profile.dat")
    assert not bench.import_(*stocks, *(real_data / name for name in (*others, *lists))).file_report.refused
    bench.refresh(*FOR_STUDIES)
    # The data has no conversion prices by date. The price at issue is a STAND-IN for them.
    stand_in = EXAMPLES["double_low"] | {"rank": "-(C + C * FIRST_CONVERSION_PRICE / STOCK_CLOSE - 100)"}
    # This home has the stocks of only some of the bonds.
    stand_in["allow_unknown"] = True
    bench.configure(strategies=EXAMPLES | {"double_low_stand_in": stand_in})
    return bench.connect()


def run(home, name, table="kline", **options):
    """Runs an example. Its books must reconcile, and `orders` must give its last orders again."""
    result = home.backtest(name, **SPAN | options)
    reconcile(result, home.sql(f"SELECT symbol, trade_date, close FROM {table}"))
    last = result["orders"][result["orders"].decided == result.summary["last_day"]]
    options = SPAN | options
    again = home.orders(name, result["holdings"], result["equity"].cash.iloc[-1], options.pop("end"), **options)
    assert again["orders"][["symbol", "shares"]].to_numpy().tolist() == last[["symbol", "shares"]].to_numpy().tolist()
    assert result.summary["trades"] > 20
    return result


def test_small_cap_rotation(home):
    result = run(home, "small_cap")
    values = home.compute("MARKET_VALUE", start=SPAN["end"], end=SPAN["end"]).set_index("symbol").MARKET_VALUE
    assert values[result["holdings"].symbol].max() < values.quantile(0.15)
    assert result["trades"].tax.sum() > 0
    invested = result["equity"].holdings / result["equity"].equity
    assert invested.max() > 0.95
    assert 0.4 < invested.iloc[-1] < 0.6


def test_csi_300_enhancement(home):
    result = run(home, "csi300_plus")
    assert result.summary["tracking_error_pct"] < 7
    assert result.summary["beta"] == pytest.approx(1, abs=0.1)
    banks = result["by_industry"].set_index("industry").mean_weight_pct["银行"]
    weights = home.compute({"weight": "INDEX_WEIGHT('000300.SH')", "bank": "INDUSTRY = '银行'"}, **SPAN)
    assert banks == pytest.approx(100 * (weights.weight * weights.bank).sum() / weights.weight.sum(), abs=1.5)


def test_etf_momentum_rotation(home):
    result = run(home, "etf_momentum", "fund_kline", end="2022-12-30")
    assert not result["trades"][["stamp_duty", "transfer_fee"]].any().any()
    assert result["equity"].equity.pct_change().min() > -0.1
    # One unit of the Nasdaq fund became five, and its bars do not say so.
    split = home.backtest(weights=pd.DataFrame({"513100": [0.5]}, ["2022-01-10"]), end="2022-01-20")["trades"]
    assert split.position.iloc[-1] == 5 * split.position.iloc[0]


def test_double_low_convertibles(home):
    with pytest.raises(StockAssetsError, match="PREMIUM_PCT, from conversion_prices"):
        home.backtest("double_low", **SPAN)
    result = run(home, "double_low_stand_in", "bond_kline")
    bought = result["trades"].query("action == 'buy'")
    assert not (bought.shares % 10).any()
    assert bought.price.median() < 125
    assert has_message(" ".join(result.cautions), "No calls are stored")
    assert "favours survivors" in " ".join(result.cautions)


def test_buying_at_the_limit_with_a_stop(home):
    result = run(home, "limit_up")
    bought = (
        result["trades"]
        .query("action == 'buy'")
        .merge(home.sql("FROM price_limits JOIN kline USING (symbol, trade_date)"), on=["symbol", "trade_date"])
    )
    known = bought.dropna(subset="up_limit")
    assert np.allclose(known.price, known.up_limit)
    assert len(known) > 0.8 * len(bought)
    assert ((known.close < known.up_limit) | (known.open == known.up_limit)).all()
    assert {"stop_loss", "hold_days"} <= set(result["trades"].reason)
    assert result.summary["assumed"] > 20
