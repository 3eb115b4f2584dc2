"""The counts, the likelihood and array numerics. Knows nothing of the layers above."""
