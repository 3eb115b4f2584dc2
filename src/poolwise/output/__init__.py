"""Results as tables, plots, pages and workbooks."""
