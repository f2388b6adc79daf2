"""What runs on the login node as the person, in Python 3.6 with nothing but its standard library.

Nothing is installed: `clusters.ssh.programs` sends a module, and those that it imports, with each request.

1. `folders` lists a folder, or searches below it.
2. `start` claims an operation and lets it go on in the background, where `run` keeps its progress.
3. `copying`, `packing`, `unpacking` and `deleting` do the work, and `placing` gives each result its name.
   `writers` keeps them from taking a file away from a running job.
4. `records` reads how an operation is doing, from any login node.
"""
