"""Reports are sums of the ledger's rollups.

1. `report` picks the rows that one reader may see, for some days, and `groupings` says what to add up together.
2. `totals` is the table of usage and `charts` its bars, each in one of the `units`.
3. `waste` sets what was held against what was used.
4. `overview` describes a whole cluster to staff: its `utilisation`, `waiting` and `outcomes`.
5. `monthly` mails each supervisor their group's figures.
"""
