"""The storage agent: a versioned store of immutable segments, with one SQLite catalog as its commit point."""
