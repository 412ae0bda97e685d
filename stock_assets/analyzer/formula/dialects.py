"""What TDX and Qlib spell in their own ways."""

import re

OTHER_NAMES = {
    "MEAN": "MA",
    "EXPMA": "EMA",
    "ROUND2": "ROUND",
    "IFF": "IF",
    "POWER": "POW",
    "GREATER": "MAX",
    "LESS": "MIN",
    "MAD": "AVEDEV",
    "MED": "MEDIAN",
    "IDXMAX": "ARGMAX",
    "IDXMIN": "ARGMIN",
    "RELATE": "CORR",
    "COVAR": "COV",
    "CS_RANK": "RANK",
    "TS_RANK": "RANK",
}
# What these mean in a formula that spells its fields as Qlib does.
IN_QLIB = {"MAX": "HHV", "MIN": "LLV", "LOG": "LN"}
# TDX's functions whose past values change as later bars come.
READ_THE_FUTURE = ("BACKSET", "BARSNEXT", "PEAK", "PEAKBARS", "REFX", "REFXV", "TROUGH", "TROUGHBARS", "XMA", "ZIG")
# Qlib's operators, written as calls.
OPERATOR_NAMES = {
    **{"ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/", "AND": "AND", "OR": "OR"},
    **{"GT": ">", "GE": ">=", "LT": "<", "LE": "<=", "EQ": "=", "NE": "<>"},
}
QLIB_FIELDS = {"$CHANGE": "RETURNS"}
# The lines of TDX's indicators, whose dots have become underscores.
TDX_LINES = {
    **{"MACD_MACD": "macd_hist", "BOLL_BOLL": "boll_mid", "BOLL_UB": "boll_upper", "BOLL_LB": "boll_lower"},
    **{"RSI_RSI1": "rsi6", "RSI_RSI2": "rsi12", "RSI_RSI3": "rsi24", "WR_WR1": "wr10", "WR_WR2": "wr6"},
    **{"CCI_CCI": "cci14", "ATR_ATR": "atr14", "OBV_OBV": "obv"},
}
# TDX counts these in lots of 100 shares.
IN_LOTS = ("V", "VOL", "CAPITAL")
# What follows a statement to say how it is drawn, and the functions that only draw.
STYLE = re.compile(r"COLOR\w+|LINETHICK\d|(VOL|LINE)?STICK|(CROSS|CIRCLE|POINT)DOT|DOTLINE|NODRAW|NOTEXT")
DRAWING = re.compile(r"DRAW\w+|STICKLINE|PLOYLINE")
