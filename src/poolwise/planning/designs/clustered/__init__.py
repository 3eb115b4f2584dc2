"""Designs for clustered surveys. `plans` is the way in.

`candidates` scores designs by their Fisher `information`, for a `catch` and a law of `variation` between clusters.
`choice` then judges a shortlist against one of the `goals`, by its `delivery` in simulated `surveys`.
"""
