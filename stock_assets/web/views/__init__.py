"""The parts of the workbench. Each view takes a request, and returns a page or a response."""
