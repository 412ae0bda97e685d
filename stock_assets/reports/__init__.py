"""Pages of figures and tables, for files and for the workbench. They need no network."""
