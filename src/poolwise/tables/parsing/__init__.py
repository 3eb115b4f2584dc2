"""What a cell, a heading, a date or a label means."""
