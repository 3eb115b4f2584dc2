"""The exact risk of a method, and the survey plans built on it."""
