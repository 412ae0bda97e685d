"""The sources whose formulas can be pasted."""
