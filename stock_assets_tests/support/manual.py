"""Building the manual into `site/`, from the current folder: `python -m stock_assets_tests.support.manual`."""

import re
import subprocess
import sys
from pathlib import Path

import jieba

WORD_BREAK = "\u200b"


def build(folder):
    """The search splits text only at spaces and such, so the Chinese in its index is cut into words."""
    subprocess.run([sys.executable, "-m", "zensical", "build", "--strict", "--clean"], cwd=folder, check=True)
    index = folder / "site/search.json"
    index.write_text(re.sub("[\u4e00-\u9fff]+", _in_words, index.read_text("utf-8")), "utf-8")
    return index


def _in_words(chinese):
    return WORD_BREAK.join(["", *jieba.cut(chinese[0]), ""])


if __name__ == "__main__":
    build(Path())
