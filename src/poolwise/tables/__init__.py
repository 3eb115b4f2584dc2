"""Files and frames into counts per stratum and pool size."""
