"""The yearly review asks each supervisor who is still in their group. It closes no account.

1. `rounds` starts one, when staff say so or on the day that they set. It writes to the supervisors, and reminds them.
2. `answers` records what a supervisor or their delegate says, and tells staff who has left.

`views` has both sides' pages. Staff go on from there to offboarding.
"""
