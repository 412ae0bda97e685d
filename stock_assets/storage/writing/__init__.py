"""From a draft of rows to a commit."""
