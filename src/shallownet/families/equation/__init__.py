"""Finding a short formula for a table, when its form is not known."""
