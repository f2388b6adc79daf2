"""What a file's page shows of it.

1. `document` reads its start, and tells text from the rest.
"""
