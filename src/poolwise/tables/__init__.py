"""Files and frames into counts by stratum and pool size.

Each folder uses only those listed after it:

    geography areas from a GeoJSON file, matched with strata, and checks of coordinates
    formula   a pool table with covariates, and the design matrix of a formula
    clusters  a pool table with clusters
    traps     a trap table, and its join with a pool table
    pools     a pool table: sizes, results, the assay, and pools that span several rows
    strata    the labels that divide the rows: merges, totals and time
    joins     more columns for a table, looked up in others by a key
    rows      which rows of a table are used, and what became of the others
    sources   CSV files, workbooks and frames, each opened as a `Table`; several are stacked as one
    parsing   what one cell, heading, date or label means

On top of them, `specimens` reads the risks of specimens that are yet to be tested.
"""
