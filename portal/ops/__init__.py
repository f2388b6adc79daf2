"""`doctor`, `health` and `metrics` watch a site. `backups`, `retention` and `rotation` look after its data."""
