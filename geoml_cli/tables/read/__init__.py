"""From a file as its user saved it to a DataFrame of text, indexed by line number."""
