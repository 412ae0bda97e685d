"""The exchanges' pledged repos (国债逆回购), by which an account lends its cash for some days."""

# Shanghai's codes end in their term. Shenzhen's do not.
_SHENZHEN_TERMS = {
    "131810": 1,
    "131811": 2,
    "131800": 3,
    "131809": 4,
    "131801": 7,
    "131802": 14,
    "131803": 28,
    "131805": 91,
    "131806": 182,
}


def repo_symbol(code: str) -> str | None:
    if code in _SHENZHEN_TERMS:
        return f"{code}.SZ"
    return f"{code}.SH" if len(code) == 6 and code.startswith("204") else None


def repo_term(symbol: str) -> int | None:
    """Returns after how many calendar days the money can be used again."""
    code = symbol[:6]
    if not repo_symbol(code):
        return None
    return _SHENZHEN_TERMS.get(code) or int(code[3:])
