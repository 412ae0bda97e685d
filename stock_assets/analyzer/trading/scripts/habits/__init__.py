"""What scripts that were written for Python 2, or for an old pandas, take for granted."""
