"""The compiled parts of the step that trades."""
