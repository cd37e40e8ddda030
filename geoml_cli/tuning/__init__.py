"""Tuners propose candidates; one scorer evaluates them."""
