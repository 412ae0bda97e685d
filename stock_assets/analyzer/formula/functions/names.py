"""Every function under its name and its other spellings."""

from stock_assets.analyzer.formula.functions import arithmetic, cross_sections, history, periods, texts, windows

FUNCTIONS = {
    name: function
    for module in (arithmetic, windows, history, periods, cross_sections, texts)
    for name, function in module.FUNCTIONS.items()
}
# These are other spellings that mean the same wherever they are found.
OTHER_NAMES = {
    **{"MEAN": "MA", "TS_MEAN": "MA", "EXPMA": "EMA", "AMA": "DMA", "DECAY_LINEAR": "WMA", "DECAYLINEAR": "WMA"},
    **{"ROUND2": "ROUND", "IFF": "IF", "POWER": "POW", "SGN": "SIGN", "GREATER": "MAX", "LESS": "MIN"},
    **{"DELAY": "REF", "REFV": "REF", "TS_SUM": "SUM", "PROD": "PRODUCT", "MULAR": "PRODUCT"},
    **{"TS_MAX": "HHV", "TSMAX": "HHV", "TS_MIN": "LLV", "TSMIN": "LLV", "HIGHDAY": "HHVBARS", "LOWDAY": "LLVBARS"},
    **{"IDXMAX": "ARGMAX", "TS_ARGMAX": "ARGMAX", "IDXMIN": "ARGMIN", "TS_ARGMIN": "ARGMIN"},
    **{"MAD": "AVEDEV", "MED": "MEDIAN", "RELATE": "CORR", "CORRELATION": "CORR", "COVAR": "COV", "COVARIANCE": "COV"},
    **{"CS_RANK": "RANK", "TS_RANK": "RANK", "TSRANK": "RANK", "INDNEUTRALIZE": "NEUTRALIZE"},
}
