"""`supervisor` starts the `gateway`, the web server, a worker, `beat` and perhaps Redis. `keeper` keeps them up."""
