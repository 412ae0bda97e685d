"""Reading the store at a version."""
