"""What the headers of users' tables mean. This is the one table of aliases and units, for every vendor.

Raw rows are mapped through it again when they are replayed, so an alias is never removed.
"""

from dataclasses import dataclass, field

from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Kind:
    """`columns` gives each column's headers, best first. `a*100` scales a header, `a+b` adds two, and `a?b` takes
    `b` in the rows where `a` is blank.

    A table is of the kind if it has every column in `needs`, where `a|b` takes either.
    """

    title: str
    needs: str
    columns: dict[str, str] = field(default_factory=dict)


SYMBOL = (
    "ts_code 股票代码 证券代码 ts代码 代码 成份证券代码 成分券代码 con_code code stock_code stkcd symbol ticker "
    "securityid order_book_id instrument dm a股代码 公司代码 security_code "
    "成份券代码constituent_code 标的证券代码 scode"
)
DAY = "trade_date 交易日期 日期 date trddt 交易日 day trade_time datetime 交易时间 时间 time timestamp cjsj d"
TIME = "trade_time ticktime datetime 交易时间 成交时间 时间 time timestamp cjsj t 日期 date day d"
NAME = "display_name name a股简称 公司简称 名称 股票简称 证券简称 股票名称 证券名称 code_name mc"
INDUSTRY = "industry 所属行业 主营行业 行业 所处行业"
_PRICE = "price 成交价 成交价格 价格 最新价 现价 cjjg p"
_BAR = {
    "open": "open 开盘 开盘价 今开 opnprc open_price o",
    "high": "high 最高 最高价 hiprc high_price h",
    "low": "low 最低 最低价 loprc low_price l",
    "close": "close 收盘 收盘价 clsprc close_price 最新价 现价 cjjg c",
    "pre_close": "pre_close preclose 昨收 昨收价 前收盘 前收盘价 前收 prev_close zs",
    "volume": "volume vol 成交量 总手 dnshrtrd cjl v 内盘+外盘",
    "amount": "amount 成交额 成交金额 总金额 金额 money dnvaltrd total_turnover turnover_amount cje e",
    "_change": "change 涨跌额 涨跌 zde",
    "_change_pct": "pct_chg pctchg 涨跌幅 涨幅 pct_change change_pct zdl zd",
}
_INDUSTRY_LEVELS = {
    "industry_code": "行业代码",
    "level_1": "一级行业名称 l1_name",
    "level_2": "二级行业名称 l2_name",
    "level_3": "三级行业名称 l3_name",
}


def _net(*sizes: str) -> str:
    return "+".join(f"buy_{size}_amount*1e4+sell_{size}_amount*-1e4" for size in sizes)


KINDS = {
    "bars": Kind("bars", "open high low close", _BAR),
    "onebyone": Kind(
        "ticks",
        "price volume _time",
        {
            "price": _PRICE,
            "volume": "volume vol 成交量 手数 现量 成交 cjl v",
            "amount": "amount turnover 成交额 成交金额",
            "side": "direction 性质 买卖盘性质 bs type side jyzd",
            "trades": "笔数 n",
        },
    ),
    "realtime": Kind("quotes", "price _time _symbol", {**_BAR, "price": _PRICE}),
    "l2_sign": Kind(
        "order-flow indicators",
        "main_net ddx|main_net_pct|retail_net_pct",
        {
            "main_net": "zljlr",
            "main_net_pct": "zljlb",
            "retail_net_pct": "shjlb",
            "main_net_5min": "f5minzlje",
            **{name: name for name in ("ddx", "ddy", "ddz", "ddf")},
        },
    ),
    "published_limits": Kind(
        Message("price limits"),
        "up_limit down_limit",
        {"up_limit": "up_limit 涨停价 high_limit", "down_limit": "down_limit 跌停价 low_limit"},
    ),
    "zjlrqs": Kind(
        Message("money flow"),
        "main_net small_net",
        {
            "net": "net_mf_amount*1e4",
            "main_net": f"主力净流入-净额 今日主力净流入-净额 {_net('lg', 'elg')}",
            "main_net_pct": "主力净流入-净占比 今日主力净流入-净占比",
            "extra_large_net": f"超大单净流入-净额 今日超大单净流入-净额 {_net('elg')}",
            "large_net": f"大单净流入-净额 今日大单净流入-净额 {_net('lg')}",
            "medium_net": f"中单净流入-净额 今日中单净流入-净额 {_net('md')}",
            "small_net": f"小单净流入-净额 今日小单净流入-净额 {_net('sm')}",
        },
    ),
    "longhubang": Kind(
        "a dragon-tiger list",
        "reason buy_amount sell_amount",
        {
            "_day": f"上榜日 {DAY}",
            "reason": "reason 上榜原因",
            "close": "close 收盘价",
            "amount": "amount 市场总成交额",
            "buy_amount": "l_buy 龙虎榜买入额",
            "sell_amount": "l_sell 龙虎榜卖出额",
            "net_amount": "net_amount 龙虎榜净买额",
        },
    ),
    "bshgt": Kind(
        Message("northbound flow"),
        "shanghai shenzhen _day",
        {"shanghai": "hgt*1e6", "shenzhen": "sgt*1e6", "both": "north_money*1e6"},
    ),
    "finance": Kind(
        Message("financial reports"),
        # Forecasts and counts of holders have both dates too, and must not date the report.
        "report_date _is_filing|revenue|net_profit|total_net_profit|recurring_profit|eps|total_assets|"
        "operating_cash_flow|profit_growth_pct|debt_ratio_pct|average_roe_pct|roe_pct|book_value_per_share",
        {
            "report_date": "statdate report_date reportperiod end_date 报告期 报告日 报表日期",
            "_is_filing": "actual_date reportperiod+title",
            "announce_date": "actual_date f_ann_date ann_date notice_date pubdate announce_date 公告日期 timestamp",
            "revenue": "total_revenue total_operate_income total_operating_revenue 营业总收入 revenue 营业收入",
            "net_profit": "n_income_attr_p np_parent_company_owners parent_netprofit "
            "归属于母公司所有者的净利润 归属于母公司的净利润 归母净利润",
            "total_net_profit": "total_net_profit n_income netprofit 净利润",
            "recurring_profit": "profit_dedt 扣非净利润",
            "operating_cash_flow": "n_cashflow_act 经营活动产生的现金流量净额",
            "eps": "basic_eps eps 基本每股收益 每股收益",
            "book_value_per_share": "bps 每股净资产",
            "cash_flow_per_share": "ocfps 每股经营现金流量",
            "total_assets": "total_assets 资产总计",
            "total_liabilities": "total_liab 负债合计",
            "equity": "total_hldr_eqy_exc_min_int 归属于母公司股东权益合计 归属于母公司股东的权益",
            "total_shares": "totalshare total_share",
            "float_shares": "liqashare",
            "roe_pct": "roe_waa 加权净资产收益率",
            "average_roe_pct": "roeavg*100 roe",
            "gross_margin_pct": "gpmargin*100 grossprofit_margin 销售毛利率",
            "net_margin_pct": "npmargin*100 netprofit_margin 销售净利率",
            "debt_ratio_pct": "liabilitytoasset*100 debt_to_assets 资产负债率",
            "revenue_growth_pct": "tr_yoy",
            "profit_growth_pct": "yoypni*100 netprofit_yoy",
            "operating_cost": "oper_cost operate_cost 营业成本",
            "selling_expense": "sell_exp sale_expense 销售费用",
            "admin_expense": "admin_exp manage_expense 管理费用",
            "research_expense": "rd_exp 研发费用",
            "finance_expense": "fin_exp finance_expense 财务费用",
            "operating_profit": "operate_profit 营业利润",
            "total_profit": "total_profit 利润总额",
            "income_tax": "income_tax 所得税费用 减:所得税费用",
            "investing_cash_flow": "n_cashflow_inv_act netcash_invest 投资活动产生的现金流量净额",
            "financing_cash_flow": "n_cash_flows_fnc_act netcash_finance 筹资活动产生的现金流量净额",
            "capital_expenditure": "c_pay_acq_const_fiolta construct_long_asset "
            "购建固定资产、无形资产和其他长期资产所支付的现金",
            "monetary_funds": "money_cap monetaryfunds 货币资金",
            "receivables": "accounts_receiv accounts_rece 应收账款",
            "inventory": "inventories inventory 存货",
            "current_assets": "total_cur_assets 流动资产合计",
            "fixed_assets": "fix_assets fixed_asset 固定资产净额 固定资产",
            "goodwill": "goodwill 商誉",
            "payables": "acct_payable accounts_payable 应付账款",
            "short_term_loans": "st_borr 短期借款",
            "current_liabilities": "total_cur_liab 流动负债合计",
            "long_term_loans": "lt_borr 长期借款",
            "total_equity": "total_hldr_eqy_inc_min_int total_equity 所有者权益合计",
            "cash_from_sales": "c_fr_sale_sg 销售商品、提供劳务收到的现金",
            "operating_cash_inflow": "c_inf_fr_operate_a 经营活动现金流入小计",
            "total_cost": "total_cogs 营业总成本",
            "investing_cash_outflow": "stot_out_inv_act 投资活动现金流出小计",
            "net_cash_flow": "n_incr_cash_cash_equ 现金及现金等价物净增加额",
            "bills_receivable": "notes_receiv 应收票据",
            "other_receivables": "oth_receiv 其他应收款",
            "construction_in_progress": "cip 在建工程",
            "intangible_assets": "intan_assets 无形资产",
            "development_costs": "r_and_d 开发支出",
            "advance_receipts": "adv_receipts 预收款项",
            "dividends_payable": "div_payable 应付股利",
            "long_term_debt_due": "non_cur_liab_due_1y 一年内到期的非流动负债",
            "bonds_payable": "bond_payable 应付债券",
            "undistributed_profit": "undistr_porfit 未分配利润",
        },
    ),
    "corporate_actions": Kind(
        "dividends",
        "ex_date cash|bonus_shares",
        {
            "ex_date": "ex_date dividoperatedate 除权除息日",
            "plan_date": "end_date 报告期",
            "record_date": "record_date dividregistdate 股权登记日",
            "cash": "cash_div_tax dividcashpsbeforetax 现金分红-现金分红比例*0.1",
            "bonus_shares": "stk_div dividstocksps+dividreservetostockps 送转股份-送转总比例*0.1",
        },
    ),
    "index_changes": Kind(
        Message("index changes"),
        "_symbol change_date action",
        {
            "change_date": "变更日期 change_date chang_date 生效日期 调整日期",
            "action": "变动方式 in_out 调整类型 action",
            "announce_date": "公告日期",
        },
    ),
    "index_stays": Kind(
        Message("periods in an index"),
        "_symbol entered left",
        {"entered": "opt-in 纳入日期", "left": "opt-out 剔除日期"},
    ),
    "index_weights": Kind(
        Message("index weights"),
        "_symbol weight_pct _day _index_code",
        {
            "_symbol": f"con_code 成份券代码constituent_code 成分券代码 成份券代码 {SYMBOL}",
            "_day": f"日期date {DAY}",
            "_index_code": "index_code 指数代码_index_code 指数代码",
            "weight_pct": "weight 权重(%)weight 权重",
        },
    ),
    "index_lists": Kind(
        Message("a list of an index's members"),
        "_symbol _day _index_code",
        {
            "_symbol": f"con_code 成份券代码constituent_code 成分券代码 成份券代码 {SYMBOL}",
            "_day": f"日期date updatedate {DAY}",
            "_index_code": "index_code 指数代码_index_code 指数代码",
        },
    ),
    "published_valuation": Kind(
        "valuations",
        "total_shares|total_value|pe_ttm",
        {
            "total_shares": "total_share*1e4 total_shares 总股本",
            "float_shares": "float_share*1e4 free_shares_a 流通股本",
            "total_value": "total_mv*1e4 total_market_cap 总市值",
            "float_value": "circ_mv*1e4 float_mv*1e4 notlimited_marketcap_a 流通市值",
            "turnover_pct": "turnover_rate turn",
            "pe_ttm": "pe_ttm pettm",
            "pb": "pb pbmrq pb_mrq 市净率",
            "ps_ttm": "ps_ttm psttm",
            "dividend_yield_pct": "dv_ttm",
        },
    ),
    "share_changes": Kind(
        Message("changes of share counts"),
        "change_date total_shares",
        {
            "change_date": "change_date 变更日期 变动日期",
            "total_shares": "total_shares 总股本",
            "float_shares": "float_shares 已上市流通a股 流通a股",
        },
    ),
    "margin": Kind(
        Message("margin trading"),
        "_symbol financing_balance",
        {
            "_day": f"信用交易日期 {DAY}",
            "financing_balance": "rzye 融资余额",
            "financing_bought": "rzmre 融资买入额",
            "financing_repaid": "rzche 融资偿还额",
            "short_balance": "rqye 融券余额",
            "short_shares": "rqyl 融券余量",
            "short_sold": "rqmcl 融券卖出量",
        },
    ),
    "limit_details": Kind(
        Message("stocks at a limit"),
        "side open_times",
        {
            "side": "limit_type limit",
            "first_time": "first_time",
            "last_time": "last_time",
            "open_times": "open_times",
            "sealed_amount": "fd_amount",
            "streak": "limit_times",
        },
    ),
    "factors": Kind(
        Message("adjustment factors"),
        "factor",
        {"_day": f"dividoperatedate {DAY}", "factor": "adj_factor 复权因子 backadjustfactor"},
    ),
    "industry_changes": Kind(
        Message("changes of industry"),
        "_symbol start_date industry_code|level_1",
        {"start_date": "计入日期 in_date", **_INDUSTRY_LEVELS},
    ),
    "industry_names": Kind(Message("names of industries"), "industry_code level_1", _INDUSTRY_LEVELS),
    "fund_actions": Kind(Message("funds' distributions"), "ex_date cash", {"ex_date": "ex_date", "cash": "div_cash"}),
    "bond_terms": Kind(
        Message("convertible bonds' terms"),
        "_symbol stock_symbol first_conversion_price",
        {
            "name": "bond_short_name",
            "stock_symbol": "stk_code stk_cd",
            "list_date": "list_date",
            "delist_date": "delist_date",
            "maturity_date": "maturity_date",
            "conversion_start_date": "conv_start_date",
            "first_conversion_price": "first_conv_price",
            "latest_conversion_price": "conv_price",
            "issue_size": "issue_size",
            "coupons": "rate_clause",
        },
    ),
    "conversion_prices": Kind(
        Message("conversion prices"),
        "_symbol start_date conversion_price",
        {"start_date": "change_date", "conversion_price": "convertprice_aft?convert_price_initial convertprice_aft"},
    ),
    "bond_calls": Kind(
        Message("calls of bonds"),
        "_symbol announce_date status",
        {
            "announce_date": "ann_date",
            "status": "is_call",
            "record_date": "call_reg_date",
            "call_date": "call_date",
            "call_price": "call_price",
        },
    ),
    "name_changes": Kind(
        Message("name changes"),
        "name start_date",
        {"name": NAME, "start_date": "start_date 开始日期", "end_date": "end_date 结束日期"},
    ),
    "st_list": Kind("an ST list", "_symbol name _day", {"name": NAME}),
    "stock_list": Kind(
        Message("a stock list"),
        "_symbol name|list_date|industry",
        {
            "_day": "updatedate trade_date 交易日期 日期 date",
            "name": NAME,
            "industry": INDUSTRY,
            "list_date": "list_date ipodate 上市日期 上市时间 a股上市日期 start_date",
            "delist_date": "delist_date outdate 退市日期 终止上市日期 end_date",
        },
    ),
    # This kind is taken from lists and from files of bars, and never from a file of its own.
    "stock_history": Kind("", "name|is_st|industry", {"name": NAME, "is_st": "isst is_st", "industry": INDUSTRY}),
}
# `turnover` is the amount at some vendors, and a rate at others. It gets this name where the numbers show an amount.
TURNOVER_AMOUNT = "turnover_amount"
# The readers go by these headers too, though no table has a column for them.
ALSO_READ = ("report_type", "update_flag", "adjustflag", "单位")
# Every kind has these, unless it says otherwise.
PLACES = {"_symbol": SYMBOL, "_day": DAY, "_time": TIME}

# These units may stand in brackets after a header, as in 成交额(万元).
UNITS = {
    **dict.fromkeys(("元", "股", "%", "元/股", "cny", "yuan", "shares"), 1.0),
    **dict.fromkeys(("手", "lots"), 100.0),
    **dict.fromkeys(("千", "千元", "千股"), 1e3),
    **dict.fromkeys(("万", "万元", "万股"), 1e4),
    **dict.fromkeys(("百万", "百万元", "万手"), 1e6),
    **dict.fromkeys(("亿", "亿元", "亿股"), 1e8),
}
# These are the powers of ten that the units name. A cell that has a 万 or an 亿 of its own does without them.
UNIT_POWERS = {"百万": 6, "千": 3, "万": 4, "亿": 8}
# A column with one of these headers is in lots, though it names no unit in brackets.
IN_LOTS = ("手数", "成交")
LIMIT_SIDES = {"u": "up", "d": "down", "z": "broken"}
# The codes are in lower case. The article's `jyzd` is 1 or 2 with opposite meanings at two vendors, so it is read only
# where it holds words.
CODES = {
    "side": {
        **dict.fromkeys(("买盘", "买入", "买", "b", "buy"), "buy"),
        **dict.fromkeys(("卖盘", "卖出", "卖", "s", "sell"), "sell"),
        **dict.fromkeys(("中性盘", "中性", "m", "neutral"), "neutral"),
    },
    "limit_type": LIMIT_SIDES,
    "limit": LIMIT_SIDES,
    "direction": {"1": "buy", "-1": "sell", "0": "neutral"},
    "action": {
        **dict.fromkeys(("调入", "纳入", "takein", "in", "add"), "in"),
        **dict.fromkeys(("调出", "剔除", "dropout", "out", "remove"), "out"),
    },
}


@dataclass(frozen=True)
class Vendor:
    """A vendor is recognised by any one of its sets of headers. Its units hold unless amount / volume shows others."""

    signs: tuple[str, ...]
    # Each pair gives the shares in a unit of volume and the yuan in a unit of amount, for daily bars.
    units: tuple[float, float] | None = None
    index_units: tuple[float, float] | None = None
    # This tells whether its daily change is measured from the exchange's reference price. None means unknown.
    change_knows_ex_dates: bool | None = None
    # Others use these sets of headers too, so they count only with codes that start in one of the vendor's ways.
    shared_signs: tuple[str, ...] = ()
    code_starts: tuple[str, ...] = ()
    # By default it adjusts both prices and volumes, so the amounts fit the prices though those never traded.
    adjusts_volume: bool = False


VENDORS = {
    "tushare": Vendor(
        ("ts_code", "交易日期 昨收价 成交额(千元)", "trade_date pre_close pct_chg vol"), (100, 1000), (100, 1000), True
    ),
    "baostock": Vendor(
        ("code adjustflag", "code tradestatus isst", "code pubdate roeavg", "code yoyni", "code code_name"),
        (1, 1),
        (1, 1),
        True,
        shared_signs=("code pctchg", "code preclose"),
        code_starts=("sh.", "sz.", "bj."),
    ),
    "netease": Vendor(("前收盘 股票代码 成交量",), (1, 1), None, True),
    "akshare": Vendor(
        ("日期 振幅 涨跌额", "最新价 今开 昨收", "日期 开盘 收盘 涨跌幅 换手率"), (100, 1), (100, 1), False
    ),
    "tonghuashun": Vendor(("现价 涨幅",), (1, 1), None, True),
    "csmar": Vendor(("stkcd",), (1, 1)),
    "joinquant": Vendor(
        ("np_parent_company_owners", "display_name", "money paused", "money volume"), adjusts_volume=True
    ),
    "ricequant": Vendor(("total_turnover volume",), adjusts_volume=True),
    "sina": Vendor(("报表日期", "reportperiod securityid")),
    "article": Vendor(("cjjg", "zljlr"), (100, 1), None, True),
    "shenwan": Vendor(("计入日期 行业代码", "行业代码 一级行业名称")),
    "csi": Vendor(("成份券代码constituent_code",)),
    # TDX is recognised by its title or its footer.
    "tdx": Vendor((), (1, 1), (100, 1)),
    "file": Vendor(()),
}


@dataclass(frozen=True)
class Declined:
    """The store has no use for a table with these headers, and it must not be taken for the kinds that it resembles."""

    headers: str
    reason: str
    resembles: tuple[str, ...] = ()


OF_AN_ACCOUNT = Message("it is a broker's statement of an account. Import it with --account NAME")
DECLINED = (
    # Its fills look like ticks, and it has the account's numbers.
    *(
        Declined(header, OF_AN_ACCOUNT, tuple(KINDS))
        for header in ("股东代码", "股东帐号", "股东账号", "资金帐号", "资金账号", "印花税")
    ),
    Declined("limit_type", Message("it lists stocks at a limit, and has no `open_times`"), ("published_limits",)),
    Declined("exchange_id rzye", Message("it has the exchanges' totals of margin trading, and `margin` is by stock")),
    Declined(
        "yoy_net_profit ann_date",
        Message("it holds preliminary results, which would be taken for the reports' own"),
        ("finance",),
    ),
    Declined(
        "reportperiod preeps", Message("it holds forecasts, which say nothing of when a report came out"), ("finance",)
    ),
    Declined(
        "cal_date is_open",
        Message("it is a trading calendar. One is built in, and `calendar` in config.json overrules it"),
    ),
    Declined(
        "base_point",
        Message("it is a list of indices, and only stocks are listed here"),
        ("stock_list", "name_changes"),
    ),
    Declined("old_code new_code", Message("it lists renumbered codes. The exchanges' renumberings are built in")),
    Declined(
        "imp_date name",
        Message("it dates announcements, not the first day under each name. Import name changes instead"),
    ),
)
