"""Sound inputs, damaged at random. `pytest -k fuzzed --hypothesis-profile long` searches for some minutes each."""

from hypothesis import strategies as st

# These bytes mean something to one parser or another.
_TOKENS = [
    *(bytes([byte]) for byte in b"\0\1\t\n\r \"',;|=%-.:()[]{}<>09e\xff\x7f"),
    *(
        text.encode()
        for text in ("万", "亿", "１", "²", "\ufeff", "1e999", "nan", "-1", "9" * 30, "null", "合计", "_day")
    ),
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\0\0\xc0\x7f",
]


@st.composite
def damaged(draw, content, tokens=()):
    """Draws `content` with a few parts overwritten, inserted, dropped or repeated, or with its end cut off."""
    junk = st.sampled_from([*_TOKENS, *tokens]) | st.binary(min_size=1, max_size=4)
    for _ in range(draw(st.integers(1, 4))):
        place = draw(st.integers(0, len(content)))
        before = content[:place]
        after = content[place:]
        match draw(st.sampled_from(["overwrite", "overwrite", "insert", "insert", "drop", "repeat", "cut"])):
            case "overwrite":
                part = draw(junk)
                content = before + part + after[len(part) :]
            case "insert":
                content = before + draw(junk) + after
            case "drop":
                content = before + after[draw(st.integers(1, 20)) :]
            case "repeat":
                content = before + after[: draw(st.integers(1, 80))] + after
            case "cut":
                content = before
    return content
