"""Schemes that find the infected individuals.

`protocols` are the designs. `nested` and `arrays` give a protocol's exact figures, from the pieces in `chains`.
`dorfman`, `stages`, `halving` and `squares` search one scheme each, `choice` ranks what they find, and `by_risk` pools
specimens whose risks differ.
"""
