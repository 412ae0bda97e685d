"""Real accounts: their ledgers, what they earned, and their orders."""
