"""The modules that a script imports, with the names and the defaults that JoinQuant gives them."""
