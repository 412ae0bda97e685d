from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import ALL_HISTORY, Column, Dataset, Facts
from stock_assets.datasets.origins import tables_of_stored_factors
from stock_assets.datasets.valuation import DIVIDENDS_KNOWN
from stock_assets.text.bundled import sql_text

_PROFIT = "FILL(NET_PROFIT_TTM, TOTAL_NET_PROFIT_TTM)"
# A first day's return is from the issue price, and would swamp the others.
LATER_RETURNS = "IF(REF(C, 1) > 0, RETURNS, 0)"
_FACTORS = (
    ("momentum_60", "Return over 60 bars", "C / REF(C, 60) - 1"),
    ("momentum_120", "Over 120 bars, without the last 20", "REF(C, 20) / REF(C, 120) - 1"),
    ("momentum_240", "Over 240 bars, without the last 20", "REF(C, 20) / REF(C, 240) - 1"),
    ("near_high_240", "Close over the year's high", "C / HHV(H, 240)"),
    ("reversal_5", "Loss over 5 bars", "1 - C / REF(C, 5)"),
    ("reversal_20", "Loss over 20 bars", "1 - C / REF(C, 20)"),
    ("volatility_20", "Deviation of daily returns", f"STD({LATER_RETURNS}, 20)"),
    ("volatility_60", "The same over 60 bars", f"STD({LATER_RETURNS}, 60)"),
    ("beta_60", "Beta to the benchmark", f"BETA({LATER_RETURNS}, INDEX_RETURNS, 60)"),
    ("liquidity_20", "Logarithm of the mean amount", "LN(MA(AMOUNT, 20))"),
    ("illiquidity_20", "Amihud's, per 100 million CNY", f"MA(ABS({LATER_RETURNS}) / AMOUNT, 20) * 1e8"),
    ("turnover_20", "Mean turnover, in percent", "MA(TURNOVER_PCT, 20)"),
    ("size", "Logarithm of the market value", "LN(MARKET_VALUE)"),
    ("ep", "Earnings yield. With minorities if only that is known", f"{_PROFIT} / MARKET_VALUE"),
    ("bp", "Book value over price", "FILL(EQUITY / MARKET_VALUE, BOOK_VALUE_PER_SHARE / C)"),
    ("sp", "Sales over market value", "REVENUE_TTM / MARKET_VALUE"),
    ("roe", "Return on equity, the year to date made annual", "FILL(ROE_PCT, AVERAGE_ROE_PCT) / 25 / REPORT_QUARTER"),
    ("gross_margin", "Gross margin", "GROSS_MARGIN_PCT / 100"),
    ("revenue_growth", "Revenue against a year earlier", "REVENUE_GROWTH_PCT / 100"),
    ("profit_growth", "Profit against a year earlier", "PROFIT_GROWTH_PCT / 100"),
    ("main_flow_5", "Main orders' net inflow over the amount", "SUM(FLOW_MAIN_NET, 5) / SUM(AMOUNT, 5)"),
    ("main_flow_20", "The same over 20 bars", "SUM(FLOW_MAIN_NET, 20) / SUM(AMOUNT, 20)"),
)
_INPUTS = ("kline", "reference_prices", "price_limits")
_OF_REPORTS = """SELECT visible_date, NULL::DATE, report::VARCHAR
    FROM (SELECT * REPLACE (source = 'disputed' AS source) FROM finance) AS report"""
_OF_SHARES = sql_text("analysis/share_facts").format(
    dividends_known=DIVIDENDS_KNOWN, shares_known_through=sql_text("analysis/shares_known_through")
)
_OF_LISTS = sql_text("analysis/list_facts").format(delisting_periods=sql_text("analysis/delisting_periods"))

DATASET = Dataset(
    name="factors",
    title="Factors",
    description="Each bar's factors, from what was known at its close, to seven digits. The settings `factors` and "
    "`alpha158` add further columns. Your own factors keep all their digits.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        *(Column(name, "DOUBLE", description, formula=formula) for name, description, formula in _FACTORS),
        Column("why_null", "VARCHAR", "The row's null factors, under their reasons. It leaves out Alpha158"),
    ),
    key=("symbol", "trade_date"),
    layer="analysis",
    numbers="all_different",
    inputs=_INPUTS,
    consults=tuple(table for table in tables_of_stored_factors() if table not in _INPUTS),
    lookback=ALL_HISTORY,
    facts=(
        Facts(sql_text("analysis/listing_facts"), ("kline", "stock_list"), reads_first_bars=True),
        Facts(_OF_REPORTS, ("finance",)),
        Facts(_OF_SHARES, ("corporate_actions", "share_changes")),
        Facts(_OF_LISTS, ("stock_list", "stock_names", "stock_history", "industries", "index_members")),
    ),
    is_open_ended=True,
    settings=("benchmark", "factors", "alpha158"),
    revision=4,
)
