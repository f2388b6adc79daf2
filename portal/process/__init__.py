"""`supervisor` starts the web server, a worker, `beat` and perhaps Redis, and `keeper` keeps them running."""
