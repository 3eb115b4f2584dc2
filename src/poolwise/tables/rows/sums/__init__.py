"""Rows that are sums of other rows, told by their label and their arithmetic together.

- A plain label (Total, Sum, or "North total" beside "North") marks a sum if it adds up. If it does not, the row is in
  doubt, unless the label is evidently a category.
- An unclear label ("Aflatoxin total", "All sites") is data unless it adds up. Then it marks a sum if both its pools
  and its positives do, and is otherwise in doubt.
- A blank label is data unless it adds up, and then in doubt.
- Any other label is data, unless the layout leaves little room for chance: see `layout`.

`skipping` runs the search, and `doubts` stops at any row in doubt that the user's filters do not settle.
"""
