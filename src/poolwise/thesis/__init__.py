"""Luo's (2012) thesis: its approximate estimators, its numerical study and its printed tables."""
