"""What takes my space: the largest folders and files below a folder.

1. `services` starts a scan, and cancels one.
2. `scanning` gives each running scan a turn of a few seconds, in which `walk` runs on the cluster as the person.
3. `findings` checks what the walk found, and lays it out one folder at a time.
"""
