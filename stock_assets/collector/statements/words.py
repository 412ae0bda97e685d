"""The headers and the kinds of line in the exports of TDX's, Tonghuashun's, East Money's and QMT's programs."""

# The first of each that a table has is used. No other column is ever stored.
HEADERS = {
    "date": "成交日期 发生日期 业务日期 交易日期 日期 清算日期 交割日期 交收日期 trade_date date traded_time 成交时间",
    "settlement_date": "交收日期",
    "time": "成交时间 发生时间 时间 traded_time time",
    "business": "业务名称 摘要 业务摘要 业务标志 业务类型 交易类别 操作 买卖标志 买卖标记 买卖类别 买卖方向 委托类别 "
    "备注 order_type business side kind",
    "code": "证券代码 股票代码 代码 stock_code symbol code",
    "name": "证券名称 股票名称 证券简称",
    "quantity": "成交数量 成交股数 发生数量 数量 traded_volume quantity shares",
    "price": "成交价格 成交均价 成交价 价格 traded_price price",
    "amount": "成交金额 traded_amount",
    "cash": "发生金额 清算金额 总发生金额 收付金额 变动金额 资金发生数 应收金额 cash",
    "fees": "总费用 费用合计 交易费用 fees",
    "stamp_duty": "印花税 stamp_duty",
    "cash_balance": "资金本次余额 本次资金余额 资金余额 后资金额 剩余金额 本次金额 cash_balance",
    "share_balance": "剩余数量 股份余额 股票余额 证券余额 后证券额 库存数 share_balance",
}
# Without a total, the fees are the commission, the stamp duty and these.
COMMISSION = ("手续费", "佣金", "净佣金", "commission")
FURTHER_FEES = ("过户费", "其他杂费", "其他费用", "其他费", "交易规费", "结算费", "附加费")
MARKET = ("交易市场", "市场名称", "市场")
# A list of fills also has the orders that were cancelled or rejected, and says so under one of these.
STATUS = ("成交类型", "成交状态", "成交标志", "状态说明")
CANCELLED = "撤单|废单"
CURRENCY = ("币种", "货币单位", "货币名称")
# One file is of one account, by these. It has a shareholder's number for each exchange.
ACCOUNT_NUMBER = ("资金帐号", "资金账号", "资金账户", "资金帐户", "account_id")
PRIVATE = r"[账帐][号户]|股东|客户|姓名|户名|account|holder"

_WORDS = {
    # xtquant's codes are 23 and 24.
    "buy": "证券买入 买入 买 普通买入 限价买入 市价买入 证券买入清算 买入成交清算资金 Tn证券买入 buy 23",
    "sell": "证券卖出 卖出 卖 普通卖出 限价卖出 市价卖出 证券卖出清算 卖出成交清算资金 Tn证券卖出 sell 24",
    "deposit": "银行转证券 银行转存 银行转入 银证转入 银证转账存 入金 资金存入",
    "withdrawal": "证券转银行 银行转取 银行转出 银证转出 银证转账取 出金 资金取出",
    "dividend": "红利入账 股息入账 红利 红利发放 现金红利 红股派息 基金红利拨入 债券兑息 货币基金收益结转",
    "dividend_tax": "股息红利税补缴 股息红利税补 红利税补扣 红利税补缴 股息红利差异扣税 股息红利差异 红利差异税扣税 "
    "股息红利扣税 股息个税征收 股息差别税 股息税 债券兑息兑付扣税",
    "interest": "利息归本 批量利息归本 结息入账 季度利息入本金 销户利息入本金",
    "fee": "前台收费 港股通组合费收取 证券组合费",
    "bonus": "红股入账 送股 转增股入账 基金红股 ETF份额拆分 基金份额拆分",
    "consolidation": "ETF份额合并 基金份额合并 缩股",
    "repo": "融券回购 质押回购拆出 回购融券 回购拆出 回购融券清算 债券质押回购融券清算 报价回购拆出 通用回购逆回购",
    "repo_maturity": "融券购回 拆出质押购回 拆出购回 融券购回清算 拆出报价购回 通用回购逆回购购回",
    "subscription": "新股申购 申购扣款 缴申购款 缴中签款 中签扣款 中签缴款 申购中签 市值申购中签扣款 新股申购确认缴款 "
    "新股中签资金扣款 配股缴款 配售缴款",
    "refund": "申购还款 申购返款 还申购款 市值申购中签扣款回冲 配股退款退息",
    "allotment": "新股入账 新债入账 配股入账 配股上市",
    "conversion_out": "债券转股回售转出 债券转股回售 转股转出",
    "conversion_in": "转股入账",
    "redemption": "债券兑付 债券赎回",
    "transfer_in": "托管转入 转托管入 转托管转入 转托转入 股份转入 证券转入",
    "transfer_out": "托管转出 转托管出 转托管转出 转托转出 股份转出 证券转出",
    "other": "转股零款",
    # Frozen money stays in the balance, and interest is worked out before it is paid in.
    "notice": "撤单 撤买 撤卖 废单 指定交易 撤销指定 登记指定 申购配号 配号 中签通知 市值申购中签 配股权证 投票确认 "
    "利息结算 交收资金冻结 交收资金冻结取消 转账取预冻结 转账冻结取消 资金冻结 资金冻结取消",
}
KIND_OF_WORD = {word.lower(): kind for kind, words in _WORDS.items() for word in (kind, *words.split())}
