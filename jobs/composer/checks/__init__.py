"""What may be wrong with a script.

1. `script_checks` runs as the person types, with `dependencies`, `maintenance`, `cleanup` and the scheduler's `rules`.
2. `schedulers` finds those rules: `slurm_rules`, with `limits` and `variables`, or the package `pbs`.
3. `live_checks` asks the cluster, when the person checks or submits.
4. `messages` and `pbs_messages` put each problem into words.
"""
