"""The collector: fetches raw rows from sources and reads them from files."""
