"""The catalog, which is the one commit point, and the databases that hold it."""
