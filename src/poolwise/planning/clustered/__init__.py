"""Plans for clustered surveys. Precision and power rest on Fisher information; detection is exact."""
