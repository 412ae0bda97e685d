"""The cleaner: maps raw rows on to a dataset, runs its rules, and decides which days may be published."""
