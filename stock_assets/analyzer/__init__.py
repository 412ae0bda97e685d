"""The analyzer: formulas, the stored analyses, studies and trading."""
