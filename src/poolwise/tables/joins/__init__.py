"""More columns for a table, looked up in other tables by a key."""
