"""A module or package for each vendor or file format. One that defines `SOURCE` or `FORMATS` is found by itself."""
