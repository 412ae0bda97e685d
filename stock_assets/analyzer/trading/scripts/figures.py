"""JoinQuant's fundamentals and factors, each as a formula in its units.

A formula `of_reports` runs over a company's reports as if they were bars, so REF(X, 1) is the period before. `A_YEAR`
is the number of periods in a year. A name that ends in _Q is of the single quarter, or of the year if that is asked.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """With both formulas, it is the first over the second."""

    of_bars: str = ""
    of_reports: str = ""
    # This formula of the bars stands in where the figure is unknown.
    otherwise: str = ""
    is_of_annual_reports: bool = False


def _reports(**formulas: str) -> dict[str, Figure]:
    return {name: Figure(of_reports=formula) for name, formula in formulas.items()}


def _bars(**formulas: str) -> dict[str, Figure]:
    return {name: Figure(formula) for name, formula in formulas.items()}


def _growth_pct(figure: str, periods: str) -> str:
    return f"100 * ({figure} - REF({figure}, {periods})) / ABS(REF({figure}, {periods}))"


def _over_mean_pct(profit: str, balance: str) -> str:
    return f"200 * {profit} / ({balance} + REF({balance}, 1))"


def _growth(figure: str) -> str:
    return f"{figure} / REF({figure}, 4) - 1"


def _trend(figure: str) -> Figure:
    """Returns the slope of five years' values, over their mean."""
    return Figure(of_reports=f"SLOPE({figure}, 5) / ABS(MA({figure}, 5))", is_of_annual_reports=True)


def _compounded(multiple: str) -> Figure:
    """Returns the yearly rate over eight years."""
    return Figure(of_reports=f"EXP(MA(LN({multiple}), 8)) - 1", is_of_annual_reports=True)


_GROWING = {
    "total_revenue": "REVENUE_Q",
    "revenue": "REVENUE_Q",
    "operation_profit": "OPERATING_PROFIT_Q",
    "net_profit": "TOTAL_NET_PROFIT_Q",
    "net_profit_to_shareholders": "NET_PROFIT_Q",
}
_LAST_YEARS_PROFIT = (
    "IF(REPORT_QUARTER = 4, NET_PROFIT, IF(REPORT_QUARTER = 1, REF(NET_PROFIT, 1), "
    "IF(REPORT_QUARTER = 2, REF(NET_PROFIT, 2), REF(NET_PROFIT, 3))))"
)
_TEN_THOUSANDS = "1e4"
_HUNDRED_MILLIONS = "1e8"

TABLES: dict[str, dict[str, Figure]] = {
    "valuation": {
        **_bars(
            capitalization=f"TOTAL_SHARES / {_TEN_THOUSANDS}",
            circulating_cap=f"FLOAT_SHARES / {_TEN_THOUSANDS}",
            market_cap=f"MARKET_VALUE / {_HUNDRED_MILLIONS}",
            circulating_market_cap=f"FLOAT_VALUE / {_HUNDRED_MILLIONS}",
            turnover_ratio="TURNOVER_PCT",
        ),
        "pe_ratio": Figure("MARKET_VALUE", "NET_PROFIT_TTM", "PE_TTM"),
        "pe_ratio_lyr": Figure("MARKET_VALUE", _LAST_YEARS_PROFIT),
        "pb_ratio": Figure("MARKET_VALUE", "EQUITY", "PB"),
        "ps_ratio": Figure("MARKET_VALUE", "REVENUE_TTM", "PS_TTM"),
        "pcf_ratio": Figure("MARKET_VALUE", "NET_CASH_FLOW_TTM"),
    },
    "indicator": _reports(
        eps="NET_PROFIT_Q / TOTAL_SHARES",
        adjusted_profit="RECURRING_PROFIT_Q",
        roe=_over_mean_pct("NET_PROFIT_Q", "EQUITY"),
        inc_return=_over_mean_pct("RECURRING_PROFIT_Q", "EQUITY"),
        roa=_over_mean_pct("TOTAL_NET_PROFIT_Q", "TOTAL_ASSETS"),
        net_profit_margin="100 * TOTAL_NET_PROFIT_Q / REVENUE_Q",
        gross_profit_margin="100 * (1 - OPERATING_COST_Q / REVENUE_Q)",
        operation_profit_to_total_revenue="100 * OPERATING_PROFIT_Q / REVENUE_Q",
        net_profit_to_total_revenue="100 * TOTAL_NET_PROFIT_Q / REVENUE_Q",
        operating_expense_to_total_revenue="100 * SELLING_EXPENSE_Q / REVENUE_Q",
        ga_expense_to_total_revenue="100 * ADMIN_EXPENSE_Q / REVENUE_Q",
        financing_expense_to_total_revenue="100 * FINANCE_EXPENSE_Q / REVENUE_Q",
        adjusted_profit_to_profit="100 * RECURRING_PROFIT_Q / NET_PROFIT_Q",
        goods_sale_and_service_to_revenue="100 * CASH_FROM_SALES_Q / REVENUE_Q",
        ocf_to_operating_profit="100 * OPERATING_CASH_FLOW_Q / (REVENUE_Q - TOTAL_COST_Q)",
        ocf_to_revenue="100 * OPERATING_CASH_FLOW_Q / REVENUE_Q",
        **{f"inc_{name}_year_on_year": _growth_pct(figure, "A_YEAR") for name, figure in _GROWING.items()},
        **{f"inc_{name}_annual": _growth_pct(figure, "1") for name, figure in _GROWING.items()},
    ),
    "income": _reports(
        total_operating_revenue="REVENUE_Q",
        operating_revenue="REVENUE_Q",
        total_operating_cost="TOTAL_COST_Q",
        operating_cost="OPERATING_COST_Q",
        sale_expense="SELLING_EXPENSE_Q",
        administration_expense="ADMIN_EXPENSE_Q",
        financial_expense="FINANCE_EXPENSE_Q",
        rd_expenses="RESEARCH_EXPENSE_Q",
        operating_profit="OPERATING_PROFIT_Q",
        total_profit="TOTAL_PROFIT_Q",
        income_tax_expense="INCOME_TAX_Q",
        net_profit="TOTAL_NET_PROFIT_Q",
        np_parent_company_owners="NET_PROFIT_Q",
        minority_profit="TOTAL_NET_PROFIT_Q - NET_PROFIT_Q",
        basic_eps="NET_PROFIT_Q / TOTAL_SHARES",
    ),
    "balance": _reports(
        cash_equivalents="MONETARY_FUNDS",
        bill_receivable="BILLS_RECEIVABLE",
        account_receivable="RECEIVABLES",
        other_receivable="OTHER_RECEIVABLES",
        inventories="INVENTORY",
        total_current_assets="CURRENT_ASSETS",
        fixed_assets="FIXED_ASSETS",
        constru_in_process="CONSTRUCTION_IN_PROGRESS",
        intangible_assets="INTANGIBLE_ASSETS",
        development_expenditure="DEVELOPMENT_COSTS",
        good_will="GOODWILL",
        total_non_current_assets="TOTAL_ASSETS - CURRENT_ASSETS",
        total_assets="TOTAL_ASSETS",
        shortterm_loan="SHORT_TERM_LOANS",
        accounts_payable="PAYABLES",
        advance_peceipts="ADVANCE_RECEIPTS",
        dividend_payable="DIVIDENDS_PAYABLE",
        non_current_liability_in_one_year="LONG_TERM_DEBT_DUE",
        total_current_liability="CURRENT_LIABILITIES",
        longterm_loan="LONG_TERM_LOANS",
        bonds_payable="BONDS_PAYABLE",
        total_non_current_liability="TOTAL_LIABILITIES - CURRENT_LIABILITIES",
        total_liability="TOTAL_LIABILITIES",
        retained_profit="UNDISTRIBUTED_PROFIT",
        equities_parent_company_owners="EQUITY",
        minority_interests="TOTAL_EQUITY - EQUITY",
        total_owner_equities="TOTAL_EQUITY",
        total_sheet_owner_equities="TOTAL_ASSETS",
    ),
    "cash_flow": _reports(
        goods_sale_and_service_render_cash="CASH_FROM_SALES_Q",
        subtotal_operate_cash_inflow="OPERATING_CASH_INFLOW_Q",
        subtotal_operate_cash_outflow="OPERATING_CASH_INFLOW_Q - OPERATING_CASH_FLOW_Q",
        net_operate_cash_flow="OPERATING_CASH_FLOW_Q",
        fix_intan_other_asset_acqui_cash="CAPITAL_EXPENDITURE_Q",
        subtotal_invest_cash_outflow="INVESTING_CASH_OUTFLOW_Q",
        net_invest_cash_flow="INVESTING_CASH_FLOW_Q",
        net_finance_cash_flow="FINANCING_CASH_FLOW_Q",
        cash_equivalent_increase="NET_CASH_FLOW_Q",
    ),
}
# Most companies have nothing in these lines, so a null is no sign that data is lacking.
SPARSE_LINES = (
    *("BILLS_RECEIVABLE", "DEVELOPMENT_COSTS", "GOODWILL", "SHORT_TERM_LOANS", "ADVANCE_RECEIPTS"),
    *("DIVIDENDS_PAYABLE", "LONG_TERM_DEBT_DUE", "LONG_TERM_LOANS", "BONDS_PAYABLE", "RESEARCH_EXPENSE_Q"),
)

_COSTS_TTM = "(OPERATING_COST_TTM + SELLING_EXPENSE_TTM + ADMIN_EXPENSE_TTM + FINANCE_EXPENSE_TTM)"
_OVERHEADS_SHARE = "((SELLING_EXPENSE_TTM + ADMIN_EXPENSE_TTM) / REVENUE_TTM)"
_GROSS_MARGIN = "(1 - OPERATING_COST / REVENUE)"
_PROFIT_GROWTH = f"({_growth('NET_PROFIT_TTM')})"
_AR = "100 * SUM(H - O, 26) / SUM(O - L, 26)"
_BR = "100 * SUM(MAX(0, H - REF(C, 1)), 26) / SUM(MAX(0, REF(C, 1) - L), 26)"

FACTORS: dict[str, Figure] = {
    **_reports(
        operating_revenue_growth_rate=_growth("REVENUE_TTM"),
        total_profit_growth_rate=_growth("TOTAL_PROFIT_TTM"),
        net_profit_growth_rate=_growth("TOTAL_NET_PROFIT_TTM"),
        np_parent_company_owners_growth_rate=_growth("NET_PROFIT_TTM"),
        net_operate_cashflow_growth_rate=_growth("OPERATING_CASH_FLOW_TTM"),
        financing_cash_growth_rate=_growth("FINANCING_CASH_FLOW_TTM"),
        total_asset_growth_rate=_growth("TOTAL_ASSETS"),
        net_asset_growth_rate=_growth("TOTAL_EQUITY"),
        operating_revenue_ttm="REVENUE_TTM",
        total_operating_revenue_ttm="REVENUE_TTM",
        operating_profit_ttm="OPERATING_PROFIT_TTM",
        total_profit_ttm="TOTAL_PROFIT_TTM",
        net_profit_ttm="TOTAL_NET_PROFIT_TTM",
        np_parent_company_owners_ttm="NET_PROFIT_TTM",
        net_operate_cash_flow_ttm="OPERATING_CASH_FLOW_TTM",
        non_recurring_gain_loss="NET_PROFIT_Q - RECURRING_PROFIT_Q",
        EBIT="TOTAL_NET_PROFIT_Q + INCOME_TAX_Q + FINANCE_EXPENSE_Q",
        roe_ttm="NET_PROFIT_TTM / EQUITY",
        roa_ttm="TOTAL_NET_PROFIT_TTM / TOTAL_ASSETS",
        eps_ttm="NET_PROFIT_TTM / TOTAL_SHARES",
        net_asset_per_share="EQUITY / TOTAL_SHARES",
        retained_profit_per_share="UNDISTRIBUTED_PROFIT / TOTAL_SHARES",
        cashflow_per_share_ttm="NET_CASH_FLOW_TTM / TOTAL_SHARES",
        net_operate_cash_flow_per_share="OPERATING_CASH_FLOW_TTM / TOTAL_SHARES",
        operating_profit_per_share="OPERATING_PROFIT_Q / TOTAL_SHARES",
        gross_income_ratio="1 - OPERATING_COST_TTM / REVENUE_TTM",
        net_profit_ratio="TOTAL_NET_PROFIT_TTM / REVENUE_TTM",
        net_profit_to_total_operate_revenue_ttm="TOTAL_NET_PROFIT_TTM / REVENUE_TTM",
        operating_cost_to_operating_revenue_ratio="OPERATING_COST_TTM / REVENUE_TTM",
        total_profit_to_cost_ratio=f"TOTAL_PROFIT_TTM / {_COSTS_TTM}",
        goods_service_cash_to_operating_revenue_ttm="CASH_FROM_SALES_TTM / REVENUE_TTM",
        net_operating_cash_flow_coverage="OPERATING_CASH_FLOW_TTM / TOTAL_NET_PROFIT_TTM",
        total_asset_turnover_rate="REVENUE_TTM / TOTAL_ASSETS",
        inventory_turnover_rate="OPERATING_COST_TTM / MA(INVENTORY, 4)",
        current_ratio="CURRENT_ASSETS / CURRENT_LIABILITIES",
        quick_ratio="(CURRENT_ASSETS - INVENTORY) / CURRENT_LIABILITIES",
        cash_to_current_liability="MA(MONETARY_FUNDS, 4) / MA(CURRENT_LIABILITIES, 4)",
        debt_to_asset_ratio="TOTAL_LIABILITIES / TOTAL_ASSETS",
        debt_to_assets="TOTAL_LIABILITIES / TOTAL_ASSETS",
        debt_to_equity_ratio="TOTAL_LIABILITIES / EQUITY",
        SGAI=f"{_OVERHEADS_SHARE} / REF({_OVERHEADS_SHARE}, 4)",
        adjusted_profit_to_total_profit="RECURRING_PROFIT_Q / TOTAL_PROFIT_Q",
        DEGM=_growth("(1 - OPERATING_COST_TTM / REVENUE_TTM)"),
        SGI="REVENUE_TTM / REF(REVENUE_TTM, 4)",
    ),
    "sales_growth": _trend("REVENUE / TOTAL_SHARES"),
    "earnings_growth": _trend("NET_PROFIT / TOTAL_SHARES"),
    "roa_ttm_8y": _compounded("1 + TOTAL_NET_PROFIT / TOTAL_ASSETS"),
    "roe_ttm_8y": _compounded("1 + NET_PROFIT / EQUITY"),
    "DEGM_8y": _compounded(f"{_GROSS_MARGIN} / REF({_GROSS_MARGIN}, 1)"),
    "margin_stability": Figure(
        of_reports=f"MA({_GROSS_MARGIN}, 8) / STD({_GROSS_MARGIN}, 8)", is_of_annual_reports=True
    ),
    "PEG": Figure(
        "MARKET_VALUE",
        f"IF(NET_PROFIT_TTM > 0 AND {_PROFIT_GROWTH} > 0, 100 * NET_PROFIT_TTM * {_PROFIT_GROWTH}, NULL)",
    ),
    **_bars(
        market_cap="MARKET_VALUE",
        circulating_market_cap="FLOAT_VALUE",
        natural_log_of_market_cap="LN(MARKET_VALUE)",
        book_to_price_ratio="EQUITY / MARKET_VALUE",
        earnings_to_price_ratio="NET_PROFIT_TTM / MARKET_VALUE",
        sales_to_price_ratio="REVENUE_TTM / MARKET_VALUE",
        price_no_fq="C",
        MLEV="1 - MARKET_VALUE / (MARKET_VALUE + TOTAL_LIABILITIES - CURRENT_LIABILITIES)",
        cash_flow_to_price_ratio="NET_CASH_FLOW_TTM / MARKET_VALUE",
        **{f"TVMA{days}": f"MA(AMOUNT, {days})" for days in (6, 20)},
        **{f"TVSTD{days}": f"STD(AMOUNT, {days})" for days in (6, 20)},
        **{f"VSTD{days}": f"STD(VOLUME, {days})" for days in (10, 20)},
        **{f"MAC{days}": f"MA(C, {days}) / C" for days in (5, 10, 20, 60, 120)},
        **{f"EMAC{days}": f"EMA(C, {days}) / C" for days in (10, 12, 20, 26, 120)},
        turnover_volatility="STD(TURNOVER_PCT / 100, 20)",
        AR=_AR,
        BR=_BR,
        ARBR=f"{_AR} - {_BR}",
        Price1M="C / MA(C, 21) - 1",
        Price3M="C / MA(C, 61) - 1",
        Price1Y="C / MA(C, 250) - 1",
        **{f"VOL{days}": f"MA(TURNOVER_PCT, {days})" for days in (5, 10, 20, 60, 120, 240)},
        **{f"DAVOL{days}": f"MA(TURNOVER_PCT, {days}) / MA(TURNOVER_PCT, 120)" for days in (5, 10, 20)},
        **{f"BIAS{days}": f"100 * (C / MA(C, {days}) - 1)" for days in (5, 10, 20, 60)},
        **{f"ROC{days}": f"100 * (C / REF(C, {days}) - 1)" for days in (6, 12, 20, 60, 120)},
        **{f"VROC{days}": f"100 * (VOLUME / REF(VOLUME, {days}) - 1)" for days in (6, 12)},
        **{f"Variance{days}": f"250 * VAR(RETURNS, {days})" for days in (20, 60, 120)},
        **{f"Skewness{days}": f"SKEW(RETURNS, {days})" for days in (20, 60, 120)},
        **{f"Kurtosis{days}": f"KURT(RETURNS, {days})" for days in (20, 60, 120)},
    ),
}
