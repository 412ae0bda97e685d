"""What the agents hand to one another. It is a package so that dataset discovery does not load Arrow."""
