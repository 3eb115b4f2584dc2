"""Designs for clustered surveys."""
