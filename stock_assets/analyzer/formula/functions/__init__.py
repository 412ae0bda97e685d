"""The language's functions, in terms of the primitive operations."""
