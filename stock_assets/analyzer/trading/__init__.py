"""Trading a strategy under the rules: backtests, and the orders of a day."""
