"""A synthetic market, for trying the product without data."""
