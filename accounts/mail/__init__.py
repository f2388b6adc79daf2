"""Every mail that the portal sends.

1. `outbox.queue_mail` writes it to a table, in the transaction of the change that it reports.
2. `outbox.send_due_mail` sends it from a worker, and tries again until the server takes it.
3. `unsent` shows what the server has not taken, to whoever caused it and to staff. `causes` says why.
4. `retrying` lets staff search all mail, try some again, and send themselves a test.

`change_notices` tells a person what someone else has changed about them.
"""
