"""A result as text, a page or a workbook."""
