"""Schemes that find the infected individuals."""
