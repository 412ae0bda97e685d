"""Reading the files that users import."""
