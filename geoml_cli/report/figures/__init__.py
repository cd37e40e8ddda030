"""The figures. Each module offers galleries; one without plots is left out of the report."""
