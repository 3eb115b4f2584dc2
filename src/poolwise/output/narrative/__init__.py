"""Every sentence that a result says."""
