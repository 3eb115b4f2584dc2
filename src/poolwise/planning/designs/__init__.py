"""Surveys designed for precision, power, detection or lot acceptance."""
