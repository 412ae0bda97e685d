"""Alpha158, the feature set published with Microsoft's Qlib, written from its definitions."""

_RANGE = "(H - L + 1e-12)"
_TOP = "MAX(O, C)"
_BOTTOM = "MIN(O, C)"
_SHAPES = {
    "kmid": "C - O",
    "kup": f"H - {_TOP}",
    "klow": f"{_BOTTOM} - L",
    "ksft": "2 * C - H - L",
}
_OF_ONE_BAR = {
    "klen": "(H - L) / O",
    **{name: f"({shape}) / O" for name, shape in _SHAPES.items()},
    **{f"{name}2": f"({shape}) / {_RANGE}" for name, shape in _SHAPES.items()},
    **{f"{name}0": f"{name} / C" for name in ("open", "high", "low", "vwap")},
}
_WEIGHTED_MOVE = "ABS(RETURNS) * V"


def _shares_of_movement(prefix: str, x: str) -> dict[str, str]:
    up, down = (f"SUM(MAX({change}, 0), N)" for change in (f"DELTA({x}, 1)", f"-DELTA({x}, 1)"))
    whole = f"(SUM(ABS(DELTA({x}, 1)), N) + 1e-12)"
    return {
        f"{prefix}p": f"{up} / {whole}",
        f"{prefix}n": f"{down} / {whole}",
        f"{prefix}d": f"({up} - {down}) / {whole}",
    }


_OF_N_BARS = {
    "roc": "REF(C, N) / C",
    "ma": "MA(C, N) / C",
    "std": "STD(C, N) / C",
    "beta": "SLOPE(C, N) / C",
    "rsqr": "RSQUARE(C, N)",
    "resi": "RESI(C, N) / C",
    "max": "HHV(H, N) / C",
    "min": "LLV(L, N) / C",
    "qtlu": "QUANTILE(C, N, 0.8) / C",
    "qtld": "QUANTILE(C, N, 0.2) / C",
    "rank": "RANK(C, N)",
    "rsv": "(C - LLV(L, N)) / (HHV(H, N) - LLV(L, N) + 1e-12)",
    "imax": "ARGMAX(H, N) / N",
    "imin": "ARGMIN(L, N) / N",
    "imxd": "(ARGMAX(H, N) - ARGMIN(L, N)) / N",
    "corr": "CORR(C, LN(V + 1), N)",
    "cord": "CORR(C / REF(C, 1), LN(V / REF(V, 1) + 1), N)",
    "cntp": "MA(C > REF(C, 1), N)",
    "cntn": "MA(C < REF(C, 1), N)",
    "cntd": "MA(C > REF(C, 1), N) - MA(C < REF(C, 1), N)",
    **_shares_of_movement("sum", "C"),
    "vma": "MA(V, N) / (V + 1e-12)",
    "vstd": "STD(V, N) / (V + 1e-12)",
    "wvma": f"STD({_WEIGHTED_MOVE}, N) / (MA({_WEIGHTED_MOVE}, N) + 1e-12)",
    **_shares_of_movement("vsum", "V"),
}
ALPHA158 = {
    **{f"a158_{name}": formula for name, formula in _OF_ONE_BAR.items()},
    **{
        f"a158_{name}{bars}": f"N := {bars}; {formula}"
        for bars in (5, 10, 20, 30, 60)
        for name, formula in _OF_N_BARS.items()
    },
}
