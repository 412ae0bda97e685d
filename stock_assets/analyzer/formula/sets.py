"""Names that stand for whole sets of formulas."""

from collections.abc import Collection, Mapping

from stock_assets.analyzer.formula.alpha158 import ALPHA158
from stock_assets.datasets import factors, technical

# Qlib's Alpha360 is the last 60 bars, over the newest close or volume.
_ALPHA360 = {
    f"a360_{name}{ago}": f"REF({name}, {ago}) / {'(V + 1e-12)' if name == 'volume' else 'C'}"
    for name in ("close", "open", "high", "low", "vwap", "volume")
    for ago in range(59, -1, -1)
}
SET_NAMES = ("alpha158", "alpha360", "factors", "technical")


def is_a_set(text: str, user_factors: Collection[str]) -> bool:
    """A factor of the user's own goes before a set of the same name."""
    return text.strip().lower() in set(SET_NAMES).difference(user_factors)


def expanded(formulas: Mapping[str, str], user_factors: Collection[str]) -> dict[str, str]:
    """Returns the formulas by name, with each set replaced by its members. `own` has the user's factors."""
    named = {
        "alpha158": ALPHA158,
        "factors": [*factors.DATASET.formulas, *user_factors],
        "technical": technical.DATASET.formulas,
    }
    sets = {key: {name: name for name in names} for key, names in named.items()} | {"alpha360": _ALPHA360}
    by_name: dict[str, str] = {}
    for name, text in formulas.items():
        by_name |= sets[text.strip().lower()] if is_a_set(text, user_factors) else {name: text}
    return by_name
