"""Whether a PBS job can ever run. PBS accepts one that cannot, or discards it in silence, and has no dry run."""
