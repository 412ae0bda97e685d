"""Facts about the market: its calendar, its symbols and its clock."""
