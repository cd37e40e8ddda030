"""Reading tables, findings about them, and the catalogue of public ones."""
