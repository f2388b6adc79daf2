"""The ledger holds every run of everyone's jobs, as the scheduler recorded it.

1. `importing` is the routine. It reads new records behind a cursor, and then the past, a window at a time.
2. `sources` says where a cluster's records come from, and `polled` makes them where the scheduler keeps none.
3. `entering` turns records into rows, and `attribution` says whose each is.
   `tenures` tells a Unix name's owner from an earlier one.
4. `storing` writes them, with the change that `charging` works out for the rollups, in one transaction.
5. `carried` keeps what version 0.1 counted, wherever the scheduler has forgotten it.
6. `checking` compares each day with the scheduler, and notes the cluster's size.
7. `gpu_use` asks Prometheus how busy a run's GPUs were.
"""
