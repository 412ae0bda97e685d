"""Keeping account numbers and holders' names out of the few cells of text that are stored."""

import re

from stock_assets.collector.files.format import Sheet
from stock_assets.collector.statements.words import PRIVATE

_IN_TITLE = re.compile(r"(?:姓名|户名|名称|客户)[\s:：,=\"]+([^\s:：,=\"]+)")
_LONG_NUMBER = re.compile(r"\d{7,}")
_MOST_VALUES = 100


def private_words(sheet: Sheet) -> list[str]:
    """Returns what the sheet shows to be a number or a name of the account's holder, longest first."""
    words = set(_IN_TITLE.findall(sheet.title))
    for header in sheet.table.column_names:
        if re.search(PRIVATE, header):
            words.update(cell.strip() for cell in sheet.table[header].drop_null().unique()[:_MOST_VALUES].to_pylist())
    return sorted((word for word in words if len(word) > 1), key=len, reverse=True)


def scrubbed(text: str, private: list[str]) -> str:
    for word in private:
        text = text.replace(word, " ")
    return _LONG_NUMBER.sub(" ", text).strip()
