"""Files that ship with the package but live at the top of the repository."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package. An editable install does not.
ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent


@cache
def sql_text(name: str) -> str:
    return (ROOT / "sql" / f"{name}.sql").read_text(encoding="utf-8")
