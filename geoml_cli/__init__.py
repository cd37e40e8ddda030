"""Machine learning on the case-history tables of rock and mining engineering."""

__version__ = "0.1.0"
