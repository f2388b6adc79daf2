"""`notices` decides whom to tell of a job's start or end, by mail or through `webhooks`."""
