"""Storing the records of real accounts."""
