"""The model types, one file per family."""
