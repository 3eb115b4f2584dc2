"""What is observed and how: counts, the assay, links, the likelihood and its information."""
