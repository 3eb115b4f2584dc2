"""The weekly report: the figures of other results, chosen, worded and laid out."""
