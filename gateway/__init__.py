"""The process that listens on the portal's port, and carries every stream that lasts. It never loads Django.

1. `server` sorts each request by its host and path. Most go on to the web process, through `proxy`.
   Those for files first wait in `turns`.
2. For a stream, `authority` asks the web process who may, and asks again while it lasts. `messages` has what they say.
3. `links` logs in to the cluster as the person, and `relay` goes on from there into their job.
4. `terminals` and `desktops` join that to a WebSocket. `origins` serves a web app at an origin of its own.
5. `transfers` moves a file's bytes, when the web process answers a request with an order to do so.

The portal's other processes reach it through `client`, and `control` answers them.
"""
