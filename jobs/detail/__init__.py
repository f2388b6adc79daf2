"""What a job's page shows, in the order of the job's life.

1. While it is pending: `wait_reasons`, from `verdicts`, in the words of `obstacles`.
2. While it runs: `output`, which `output_sharing` knows to be its own, `monitoring` and `down_nodes`.
3. Afterwards: `scratch`, and `scratch_fetching` for what was left on a node.
"""
