"""The labels that divide a table's rows, and the strata that they make."""
