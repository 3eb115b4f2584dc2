"""Model formulas, the design matrices that they describe, and the tables that they read."""
