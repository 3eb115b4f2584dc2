"""The local page: forms turned into one call of the API."""
