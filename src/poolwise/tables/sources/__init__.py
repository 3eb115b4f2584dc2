"""Text files, workbooks and frames, opened as one kind of table."""
