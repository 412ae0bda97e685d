"""The primitive operations that every formula comes down to."""

from enum import IntEnum, auto


class Op(IntEnum):
    FIELD = auto()
    CONSTANT = auto()
    STORE = auto()
    # These work on one bar.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    POWER = auto()
    GREATER = auto()
    LESSER = auto()
    ABOVE = auto()
    EQUAL = auto()
    AND = auto()
    NOT = auto()
    IF = auto()
    FILL = auto()
    ABS = auto()
    SQRT = auto()
    LN = auto()
    EXP = auto()
    FLOOR = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    # These work on a window of bars.
    REF = auto()
    SUM = auto()
    MEAN = auto()
    HIGHEST = auto()
    LOWEST = auto()
    PRODUCT = auto()
    DECAYED_SUM = auto()
    SQUARES = auto()
    TREND = auto()
    PRODUCTS = auto()
    DEVIATION = auto()
    AGE_OF_HIGHEST = auto()
    RANK = auto()
    QUANTILE = auto()
    # These work on every bar since the first.
    SMOOTH = auto()
    SUM_EVER = auto()
    HIGHEST_EVER = auto()
    BARS_SINCE = auto()
    THIN = auto()
    SMOOTH_BY = auto()
    # This is REF, SUM or HIGHEST with a length that changes from bar to bar.
    VARYING = auto()
    # These take a stock's whole series. Few formulas have them, so they are compiled apart from the others.
    # This is any of the operations above, with a length that changes or over weeks or months.
    BAR_BY_BAR = auto()
    BARS_TO_SUM = auto()
    BARS_BELOW = auto()
    PLACE_FROM_TOP = auto()
    AGE_OF_NTH_HIGHEST = auto()
    ALTERNATE = auto()
    SAR = auto()
    WINNER = auto()
    COST = auto()
    # These work on all the stocks of one day.
    CS_RANK = auto()
    CS_MEAN = auto()
    CS_ZSCORE = auto()
    CS_WINSORIZE = auto()
    CS_NEUTRALIZE = auto()
    CS_SCALE = auto()
    # This is any of those, done for each group of stocks by itself.
    CS_IN_GROUPS = auto()
    # This computes its operand once, over the market's days, and gives every stock the result.
    ON_MARKET_DAYS = auto()


FIRST_WINDOWED = Op.REF
FIRST_RECURSIVE = Op.SMOOTH
FIRST_WHOLE_SERIES = Op.BAR_BY_BAR
FIRST_CROSS_SECTIONAL = Op.CS_RANK
