"""A marker at the start of a formula says to read it as its source means it."""

from stock_assets.analyzer.formula.dialects.declaration import Dialect
from stock_assets.analyzer.formula.dialects.papers import ALPHA101, GTJA
from stock_assets.analyzer.formula.dialects.qlib import QLIB
from stock_assets.analyzer.formula.dialects.tdx import TDX

PLAIN = Dialect()
DIALECTS = {dialect.marker: dialect for dialect in (TDX, QLIB, ALPHA101, GTJA)}
