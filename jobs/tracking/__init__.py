"""Keeps jobs true to the scheduler, from their ids to their outcomes.

1. `routines` says when: at each poll, and in a quick poll of the portal's own jobs.
2. `tracker` takes the reports, and `matching` finds the job that each is about.
3. `recording` writes them, with `ranges` for pending array tasks, `runs` for requeues and `boots` for cloud nodes.
4. `actions` carries out a pending cancellation, hold, release or requeue.
5. For a job that the scheduler has forgotten, `without_history` reads its `exit_record`.
"""
