"""The version, apart from the package's front, which imports from every layer."""

__version__ = "0.1.0"
