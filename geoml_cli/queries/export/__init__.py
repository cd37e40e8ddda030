"""A stored model as a workbook of live formulas."""
