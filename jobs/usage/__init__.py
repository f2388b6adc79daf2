"""`counting` adds up what jobs held, `report` sums that for one reader, and `chart` lays it out."""
