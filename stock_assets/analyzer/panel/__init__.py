"""The market's columns in memory, with one value for each bar."""
