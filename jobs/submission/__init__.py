"""From a person's script to the scheduler's id, at most once.

1. `script_text` takes the script in.
2. `services.submit_job` records the job. Cancelling, holding and requeueing are asked for there too.
3. `sender` uploads it from a worker, and runs sbatch or qsub.
4. `receipts` keeps the scheduler's reply on the cluster, so that trying again cannot make a second job.
"""
