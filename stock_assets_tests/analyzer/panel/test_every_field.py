"""Every field and alias, under every wrapper, dialect and market, gives a value or a clear refusal."""

from datetime import date

import numpy as np
import pytest

from stock_assets import StockAssetsError
from stock_assets.analyzer.formula.dialects.markers import DIALECTS
from stock_assets.analyzer.formula.fields import FIELDS, SHORTHANDS
from stock_assets.analyzer.requirements import cautions_of, nodes_of
from stock_assets.config.studies import Backtest, Values
from stock_assets_tests.support.bench import FOR_STUDIES, Bench
from stock_assets_tests.support.trading import DAYS, bars, listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
SYMBOLS = {"stock": "600000.SH", "fund": "510300.SH", "bond": "113001.SH", "index": "000300.SH"}
MARKERS = ["", *(f"@{marker.lstrip('@')} " for marker in DIALECTS)]
WRAPPERS = ("{}", "RAW({})", "REF({}, 1)", "MA({}, 2)", "WEEKLY({})", "MONTHLY({})", "RANK({})", "WITHIN({}, C > 0)")
NAMES = sorted({*FIELDS, *SHORTHANDS, *(name for dialect in DIALECTS.values() for name in dialect.names)})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One security of each kind, which closes at 10, 11, 12 and so on."""
    bench = Bench(tmp_path_factory.mktemp("fields"))
    listed(bench, SYMBOLS["stock"])
    bench.import_bars(*(bar for symbol in SYMBOLS.values() for bar in bars(symbol, *range(10, 17))))
    bench.refresh(*FOR_STUDIES)
    return bench


@pytest.mark.slow
@pytest.mark.parametrize("market", [*SYMBOLS, "mixed"])
def test_every_name_gives_a_value_or_a_refusal(home, market):
    runner = home.opened.studies()
    valued = 0

    def study_of(text):
        return Backtest(rank=text, market=market) if market == "mixed" else Values(columns=[text], market=market)

    context = runner.context(study_of("C"), home.version)[0]
    every_bar = context.market.panel.select(range(len(DAYS)))
    for text in (marker + wrapper.format(name) for marker in MARKERS for wrapper in WRAPPERS for name in NAMES):
        try:
            cautions_of(study_of(text), runner.settings)
            (values,) = context.market.evaluate(nodes_of(study_of(text), runner.settings), every_bar)
        except StockAssetsError as refusal:
            assert len(str(refusal).split()) > 3, text
        else:
            assert len(values) == len(every_bar), text
            assert not np.isinf(values).any(), text
            valued += not np.isnan(values).all()
    assert valued > 1000


@pytest.mark.parametrize("market", SYMBOLS)
@pytest.mark.parametrize("marker", MARKERS)
def test_volume_keeps_the_unit_of_its_dialect_under_every_wrapper(home, marker, market):
    """The manual has lots for TDX, and shares for the others. The last day is the second of its week."""
    (shares,) = home.sql(f"SELECT DISTINCT volume FROM {'kline' if market == 'stock' else f'{market}_kline'}")[0]
    unit = (10 if market == "bond" else 100) if "tdx" in marker else 1
    days_summed = {"{}": 1, "RAW({})": 1, "REF({}, 1)": 1, "MA({}, 2)": 1, "WEEKLY({})": 2, "MONTHLY({})": 7}
    expected = {
        marker + wrapper.format(name): days * shares / unit
        for name in ("V", "VOL", "VOLUME")
        for wrapper, days in days_summed.items()
    }
    values = home.connect().compute(list(expected), start=date(2026, 8, 18), market=market)
    assert values[list(expected)].iloc[0].to_dict() == pytest.approx(expected)
