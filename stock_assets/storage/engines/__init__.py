"""The engines that hold segments. A segment is written once, and counts only when the catalog names it."""
