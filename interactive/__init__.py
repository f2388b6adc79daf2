"""Working on the cluster from a browser, in a terminal or in an app.

A terminal is tmux on the login node:

1. `terminals` opens and closes one, with the commands in `tmux`.

A session is a job that runs an app beside a relay:

1. `catalog` lists the apps, `launching` writes the job's script from `scripts/`, and `sessions` submits and ends it.
2. `routines` has `readiness` find the relay and ask the app, and `endings` warn, end what is idle, and clear up.

For both, `admission` tells the gateway who may, and `tickets` lets a browser into a web app's origin.
`tunnels` has the sessions of people who bring their own SSH client.
"""
