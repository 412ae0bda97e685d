"""Strategies in Python. `joinquant/` has the calls that a script makes, and the rest answers them."""
