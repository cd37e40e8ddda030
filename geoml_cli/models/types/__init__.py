"""The model types, one file each."""
