"""Plain words for what a scheduler or a connection says: `job_states`, `slurm_reasons`, `terms` and `trouble`."""
