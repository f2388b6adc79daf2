"""The composer. The script is the only state: every field, block and check is a view of it, or a patch to it."""
