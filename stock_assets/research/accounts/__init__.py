"""Real accounts: importing their statements, reporting on them, and finding their orders."""
