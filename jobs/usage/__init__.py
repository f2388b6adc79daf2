"""`counting` adds up what jobs held, and `report` sums that for one reader. For the page, `totals` has the table
and `charts` the bars, each in one of the `units`."""
