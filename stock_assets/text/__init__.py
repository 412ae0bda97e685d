"""Messages and their translation, and the writing of CSV, JSON and Markdown."""
