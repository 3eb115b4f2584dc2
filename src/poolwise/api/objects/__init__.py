"""What Python gets back where a table is not enough: a posterior distribution, and a fitted regression."""
